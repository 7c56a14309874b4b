"""Images through a convolutional network or a vision transformer."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from adapsne_client.encoders.cache import cached
from adapsne_client.encoders.files import ModelFiles, locate
from adapsne_client.encoders.model import Model
from adapsne_client.features.batches import Featuriser
from adapsne_client.features.pictures import Picture, load_pixels, weigh_picture
from adapsne_protocol.errors import InvalidInputError, listing

IMAGENET_SIDE_PX = 224
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LUMA = (0.299, 0.587, 0.114)
# Layers hold many times their input, so large images go through one or two at a time.
PIXELS_A_BATCH = 1 << 17


def image_encoder(encoder: str, side_px: int | None, *, cache: bool) -> Featuriser:
    files = locate(encoder)
    model = _ImageModel(files, side_px)
    name = "onnx-image-{}-{}x{}".format(files.digest(), *model.size_px)
    featuriser = Featuriser(name, model.encode, weigh_picture, batch_rows=32, stage="encoding")
    return cached(featuriser, _content) if cache else featuriser


class _ImageModel:
    def __init__(self, files: ModelFiles, side_px: int | None) -> None:
        self._model = model = Model(files)
        if [len(shape) for shape in model.shapes.values()] != [4]:
            raise InvalidInputError(f"the data is images, but {model.name} takes {listing(list(model.shapes))}")
        [(self._input, shape)] = model.shapes.items()
        self._channels_first = shape[3] not in (1, 3)
        channels, height_px, width_px = shape[1:] if self._channels_first else (shape[3], shape[1], shape[2])
        if side_px and {height_px, width_px} - {None, side_px}:
            raise InvalidInputError(f"{model.name} takes only {width_px}x{height_px} pixels: drop image_size={side_px}")
        usual_side_px, self._mean, self._std = _preprocessing(files)
        self._grey = channels == 1
        self.size_px = (width_px or side_px or usual_side_px, height_px or side_px or usual_side_px)

    def encode(self, pictures: list[Picture]) -> NDArray[np.float32]:
        step = max(1, PIXELS_A_BATCH // (self.size_px[0] * self.size_px[1]))
        parts = (pictures[start : start + step] for start in range(0, len(pictures), step))
        batches = ({self._input: np.stack([self._prepared(picture) for picture in part])} for part in parts)
        return np.stack([self._pooled(output) for batch in batches for output in self._model.run(batch, step)])

    def _prepared(self, picture: Picture) -> NDArray[Any]:
        pixels: NDArray[Any] = load_pixels(picture, self.size_px, Image.Resampling.BICUBIC)
        if self._model.input_type(self._input).kind == "f":
            pixels = (pixels / np.float32(255) - self._mean) / self._std
        if self._grey:
            pixels = (pixels @ LUMA)[..., None]
        return np.moveaxis(pixels, 2, 0) if self._channels_first else pixels

    def _pooled(self, output: NDArray[np.float32]) -> NDArray[np.float32]:
        """A feature map is averaged over its places, and a transformer's output over its tokens."""
        if output.ndim == 3 and self._channels_first:
            output = np.moveaxis(output, 0, 2)
        pooled: NDArray[np.float32] = output.reshape(-1, *output.shape[-1:] or (1,)).mean(axis=0)
        return pooled


def _preprocessing(files: ModelFiles) -> tuple[int, NDArray[np.float32], NDArray[np.float32]]:
    """The side, mean and deviation from a transformers or a timm configuration, or else ImageNet's."""
    processor, timm = (
        files.settings("preprocessor_config.json"),
        files.settings("config.json").get("pretrained_cfg", {}),
    )
    size = processor.get("crop_size") or processor.get("size") or timm.get("input_size", [IMAGENET_SIDE_PX])[-1]
    mean = processor.get("image_mean", timm.get("mean", IMAGENET_MEAN))
    std = processor.get("image_std", timm.get("std", IMAGENET_STD))
    if not processor.get("do_normalize", True):
        mean, std = 0, 1
    side_px = min(filter(None, size.values())) if isinstance(size, dict) else size
    return side_px, np.array(mean, np.float32), np.array(std, np.float32)


def _content(picture: Picture) -> bytes:
    """A file that is renamed or moved is not encoded again, and one that is edited is."""
    try:
        match content := picture.content:
            case Path():
                return content.read_bytes()
            case Image.Image():
                traits = (content.mode, content.size, content.getpalette(), content.info)
                return repr(traits).encode() + bytes(content.tobytes())
            case np.ndarray():
                return repr((content.dtype, content.shape)).encode() + content.tobytes()
        return content or b""
    except OSError as error:
        raise picture.broken_by(error) from None
