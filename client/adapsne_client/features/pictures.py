"""Images of any size, mode and origin, as upright RGB pixels of one size."""

import io
import threading
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from adapsne_client.features.batches import Featuriser
from adapsne_client.features.tensors import channels_last
from adapsne_protocol.errors import InvalidInputError, printable

# Pillow's decoders report bad bytes in all these ways.
DAMAGE = (OSError, EOFError, SyntaxError, ValueError, Image.DecompressionBombError)
# Such an image's time goes on Python and not on decoding, so threads would only fight over the interpreter's lock.
TINY_BYTES = 8 << 10


class BrokenImageError(InvalidInputError):
    """One image cannot be read, which says nothing of the others."""


class Picture(NamedTuple):
    name: str
    """What a refusal calls it."""
    content: Path | bytes | Image.Image | NDArray[Any] | None

    def broken_by(self, error: Exception) -> BrokenImageError:
        cause = "it is in no known image format" if isinstance(error, UnidentifiedImageError) else error
        return BrokenImageError(printable(f"cannot read {self.name}: {cause}"))


def shrunken_pixels(side_px: int) -> Featuriser:
    size_px, one_thread = (side_px, side_px), threading.Lock()

    def run(pictures: list[Picture]) -> NDArray[np.uint8]:
        with one_thread if _is_tiny(pictures[0]) else nullcontext():
            return np.stack([load_pixels(picture, size_px, Image.Resampling.BOX).ravel() for picture in pictures])

    return Featuriser(f"pixels-{side_px}x{side_px}", run, weigh_picture, batch_rows=64)


def _is_tiny(picture: Picture) -> bool:
    try:
        size = picture.content.stat().st_size if isinstance(picture.content, Path) else weigh_picture(picture)
    except OSError:
        return False  # Loading it names the fault.
    return size < TINY_BYTES


def weigh_picture(picture: Picture) -> int:
    match picture.content:
        case Image.Image(width=width, height=height):
            return int(4 * width * height)
        case np.ndarray():
            return picture.content.nbytes
        case bytes():
            return len(picture.content)
    return 0


def load_pixels(picture: Picture, size_px: tuple[int, int], resampling: Image.Resampling) -> NDArray[np.uint8]:
    """(height, width, 3). The whole image is squeezed in, since a crop could hide what sets a frame apart."""
    try:
        return np.asarray(_rgb(_upright(picture.content, max(size_px))).resize(size_px, resampling))
    except DAMAGE as error:
        raise picture.broken_by(error) from None


def _upright(content: Path | bytes | Image.Image | NDArray[Any] | None, side_px: int) -> Image.Image:
    if content is None:
        raise ValueError("it is missing")
    if isinstance(content, np.ndarray):
        return _from_array(content)
    if isinstance(content, Image.Image):
        return ImageOps.exif_transpose(content)
    with Image.open(io.BytesIO(content.read_bytes() if isinstance(content, Path) else content)) as image:
        # A JPEG decodes several times faster at a fraction of its size.
        image.draft(None, (2 * side_px, 2 * side_px))
        ImageOps.exif_transpose(image, in_place=True)
        return image


def _from_array(array: NDArray[Any]) -> Image.Image:
    pixels = channels_last(array) * (255.0 if array.dtype.kind in "bf" else 1)
    if not 0 <= pixels.min() <= pixels.max() < 256:
        raise ValueError("pixels must be integers up to 255, or floats from 0 to 1 that are not yet normalised")
    whole = pixels.round().clip(max=255).astype(np.uint8)
    return Image.fromarray(whole[..., 0] if whole.shape[2] == 1 else whole)


def _rgb(image: Image.Image) -> Image.Image:
    # Pillow's own conversion would clip deep images to white or black, and show what lies under transparent pixels.
    if image.mode.startswith("I") or image.mode == "F":
        values = np.nan_to_num(np.asarray(image))
        gain = 1 / 257 if image.mode != "F" else 255 if values.max() <= 1 else 1
        image = Image.fromarray((values * gain).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
