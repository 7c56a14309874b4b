"""Texts and images become rows through the caller's encoder, or else through the default features."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from adapsne_client.extras import needing
from adapsne_client.features.batches import Featuriser, Meter, featurise
from adapsne_client.features.ngrams import hashed_ngrams
from adapsne_client.reading.options import PIXELS_SIDE_PX, ReadOptions
from adapsne_protocol.rows import Rows, check_features

IMAGE_SUFFIXES = (".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
# What is left of a 12-bit camera's range in a 16-bit file.
FEW_LEVELS = 16

log = logging.getLogger(__name__)


def text_rows(texts: Iterable[str | None], options: ReadOptions, meter: Meter) -> Rows:
    if options.encoder:
        with needing("onnx"):
            from adapsne_client.encoders.text import text_encoder
        featuriser = text_encoder(options.encoder, cache=options.cache)
    else:
        featuriser = hashed_ngrams()
    return rows_through(featuriser, (text or "" for text in texts), meter)


def image_rows(images: Iterable[tuple[str, Any]], options: ReadOptions, meter: Meter) -> Rows:
    """Takes each image, as a path, bytes, a Pillow image or an array, with the name by which a refusal calls it."""
    with needing("image"):
        from adapsne_client.features.pictures import Picture, shrunken_pixels
    if options.encoder:
        with needing("onnx"):
            from adapsne_client.encoders.images import image_encoder
        featuriser = image_encoder(options.encoder, options.image_size, cache=options.cache)
    else:
        featuriser = shrunken_pixels(options.image_size or PIXELS_SIDE_PX)
    rows = rows_through(featuriser, (Picture(*image) for image in images), meter)
    if not options.encoder and 0 < (span := np.ptp(rows.features)) <= FEW_LEVELS:
        advice = "A 16-bit image is read by its top 8 bits, so pass such images as one array"
        log.warning("All the pixels lie within %d of 256 levels. %s.", span + 1, advice)
    return rows


def by_row(images: Iterable[Any]) -> Iterable[tuple[str, Any]]:
    return ((f"the image in row {row}", image) for row, image in enumerate(images))


def rows_through(featuriser: Featuriser, items: Iterable[Any], meter: Meter) -> Rows:
    return Rows(check_features(featurise(items, featuriser, meter)), encoder=featuriser.name)
