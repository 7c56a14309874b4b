"""The image encoder on an export of a published network, against the same weights in torch."""

import json
import shutil
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image

from adapsne_client.reading import as_rows

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
hub = pytest.importorskip("adapsne_client.encoders.files").hub()

NAME = "timm/resnet18.a1_in1k"
PHOTOS = [files("sklearn.datasets.images") / name for name in ("china.jpg", "flower.jpg")]

# The newer exporter needs onnxscript, and takes several times as long.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def network():
    """timm itself cannot be imported without torchvision. This has its layers, under the same names."""
    from safetensors.torch import load_file

    from benchmarks.cnn.networks import resnet18

    try:
        weights = hub.hf_hub_download(NAME, "model.safetensors")
    except hub.errors.LocalEntryNotFoundError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    network = resnet18(1000, imagenet_stem=True)
    network.load_state_dict(load_file(weights))
    network.fc = torch.nn.Identity()
    return network.eval()


@pytest.fixture(scope="module")
def export(network, tmp_path_factory):
    folder, axes = tmp_path_factory.mktemp("resnet18"), {"pixels": {0: "rows", 2: "height", 3: "width"}}
    example = (torch.zeros(1, 3, 32, 32),)
    torch.onnx.export(network, example, folder / "model.onnx", input_names=["pixels"], dynamic_axes=axes, dynamo=False)
    shutil.copy(hub.hf_hub_download(NAME, "config.json"), folder)
    return folder


def in_torch(network, side_px, mean, std):
    pixels = np.stack([Image.open(photo).resize((side_px, side_px), Image.Resampling.BICUBIC) for photo in PHOTOS])
    with torch.no_grad():
        return network(torch.tensor((pixels / 255 - mean) / std).float().permute(0, 3, 1, 2)).numpy()


def test_photos_get_the_features_that_torch_gives_them(network, export):
    settings = json.loads((export / "config.json").read_text())["pretrained_cfg"]
    expected = in_torch(network, settings["input_size"][-1], settings["mean"], settings["std"])
    features = as_rows(PHOTOS, encoder=export, cache=False).features
    assert features.shape == (2, 512)
    assert np.allclose(features, expected, atol=1e-3)


def test_the_preprocessing_is_that_of_the_models_configuration(network, export, tmp_path):
    """The published one is ImageNet's, which is also what a model without any gets."""
    config = json.loads((export / "config.json").read_text())
    config["pretrained_cfg"] |= {"input_size": [3, 288, 288], "mean": [0.5] * 3, "std": [0.4] * 3}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.onnx").hardlink_to(export / "model.onnx")
    features = as_rows(PHOTOS, encoder=tmp_path, cache=False).features
    assert np.allclose(features, in_torch(network, 288, 0.5, 0.4), atol=1e-3)
