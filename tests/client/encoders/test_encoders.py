import json
import shutil

import numpy as np
import pytest
from PIL import Image

from adapsne_client import InvalidInputError
from adapsne_client.reading import as_rows

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("adapsne_client.encoders.model").onnxruntime
files = pytest.importorskip("adapsne_client.encoders.files")
hub, hub_errors = files.hub(), pytest.importorskip("huggingface_hub.errors")

WORDS = ["?", "red", "green", "blue"]
COLOURS = [(255, 0, 0), (0, 51, 0), (0, 0, 102)]
IMAGES = [Image.new("RGB", (10 + row, 7), colour) for row, colour in enumerate(COLOURS)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPSNE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def batches(monkeypatch):
    """The shape of each batch that reaches a model."""
    shapes, run = [], onnxruntime.InferenceSession.run

    def record(session, outputs, feeds):
        shapes.append(next(iter(feeds.values())).shape)
        return run(session, outputs, feeds)

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", record)
    return shapes


def save_model(path, graph):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> {graph}'), path)
    return path


def text_model(folder, shape="N, T", weight=1):
    """Embeds each word as its own axis."""
    save_model(
        folder / "onnx/model.onnx",
        f"""words (int64[{shape}] input_ids, int64[{shape}] attention_mask) => (float[{shape}, 4] tokens)
        <float[4, 4] table = {{{", ".join(map(str, weight * np.eye(4).ravel()))}}}>
        {{ tokens = Gather(table, input_ids) }}""",
    )
    vocabulary = {"type": "WordLevel", "vocab": {word: token for token, word in enumerate(WORDS)}, "unk_token": "?"}
    (folder / "tokenizer.json").write_text(json.dumps({"model": vocabulary, "pre_tokenizer": {"type": "Whitespace"}}))
    return folder


def image_model(folder, shape, element="float"):
    """Its feature map is its input."""
    graph = f"same ({element}[{shape}] pixels) => ({element}[{shape}] map) {{ map = Identity(pixels) }}"
    return save_model(folder / "same.onnx", graph)


@pytest.mark.parametrize("shape", ["N, T", "2, 9"])
def test_a_text_is_the_mean_of_its_tokens(tmp_path, shape):
    texts = ["red", "green blue", "blue blue", "red green", "", "red " * 300 + "blue"]
    root = np.sqrt(0.5)
    expected = [[0, 1, 0, 0], [0, 0, root, root], [0, 0, 0, 1], [0, root, root, 0], [1, 0, 0, 0], [0, 1, 0, 0]]
    assert np.allclose(as_rows(texts, encoder=text_model(tmp_path, shape)).features, expected)


def test_a_model_may_ask_for_its_first_token(tmp_path):
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert as_rows(["green blue"], encoder=text_model(tmp_path)).features.tolist() == [[0, 0, 1, 0]]


def test_only_new_rows_are_encoded(tmp_path, batches, cache):
    model = text_model(tmp_path / "model")
    assert as_rows(["red"], encoder=model, cache=False).features.any()
    assert not cache.exists()
    first = as_rows(["red", "blue", "red"], encoder=model)
    second = as_rows(["red", "green", "blue"], encoder=shutil.copytree(model, tmp_path / "moved"))
    assert batches == [(1, 1), (2, 1), (1, 1)]
    assert np.array_equal(second.features[[0, 2]], first.features[:2])
    assert first.encoder == second.encoder != as_rows(["red"], encoder=text_model(model, weight=2)).encoder
    assert len(batches) == 4


def test_an_image_is_encoded_again_when_edited_but_not_when_renamed(tmp_path, batches):
    model, photos = image_model(tmp_path, "N, 3, 4, 4"), tmp_path / "photos"
    photos.mkdir()
    for name, image in zip("ab", IMAGES, strict=False):
        image.save(photos / f"{name}.png")
    as_rows(photos, encoder=model)
    (photos / "a.png").rename(photos / "c.png")
    IMAGES[2].save(photos / "b.png")
    features = as_rows(photos, encoder=model).features
    assert [shape[0] for shape in batches] == [2, 1]
    assert np.array_equal(features, as_rows(IMAGES[::-2], encoder=model).features)


@pytest.mark.parametrize("shape", ["N, 3, H, W", "2, 3, 5, 8", "1, 8, 5, 3"])
def test_images_are_laid_out_and_normalised_as_the_model_expects(tmp_path, shape):
    model, shares = image_model(tmp_path, shape), np.divide(COLOURS, 255)
    imagenet = (shares - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert np.allclose(as_rows(IMAGES, encoder=model).features, imagenet, atol=1e-2)
    (tmp_path / "preprocessor_config.json").write_text(
        '{"size": {"shortest_edge": 6}, "image_mean": 0.5, "image_std": 2}'
    )
    arrays = np.broadcast_to(shares[:, :, None, None], (3, 3, 9, 9))
    assert np.allclose(as_rows(arrays, encoder=model).features, (shares - 0.5) / 2, atol=1e-6)


def test_a_model_of_bytes_gets_the_pixels_themselves(tmp_path, batches):
    model = image_model(tmp_path, "N, H, W, 3", "uint8")
    rows = as_rows(IMAGES, encoder=model, image_size=6)
    assert (rows.features.tolist(), batches) == (list(map(list, COLOURS)), [(3, 6, 6, 3)])
    assert rows.encoder != as_rows(IMAGES, encoder=model, image_size=7).encoder


def test_a_refusal_names_the_cause(tmp_path, cache):
    words, pixels = text_model(tmp_path / "words"), image_model(tmp_path, "N, 3, 4, 4")
    (tmp_path / "broken.onnx").write_text("not a model")
    cache.write_text("not a folder")
    for data, options, cause in [
        (["red"], {"encoder": "models/absent.onnx"}, "there is no model at 'models/absent.onnx'"),
        (["red"], {"encoder": tmp_path}, "has no onnx/model.onnx"),
        (["red"], {"encoder": tmp_path / "broken.onnx"}, "not a model that onnxruntime can load"),
        (["red"], {"encoder": pixels}, "the data is text, but same.onnx takes 'pixels'"),
        (["red"], {"encoder": shutil.copy(words / "onnx/model.onnx", tmp_path / "a.onnx")}, "needs its tokenizer.json"),
        (["red"], {"encoder": words}, "cannot use the cache.*cache=False"),
        (IMAGES, {"encoder": words}, "the data is images, but model.onnx takes 'input_ids'"),
        (IMAGES, {"encoder": pixels, "image_size": 9}, "takes only 4x4 pixels"),
        (-np.ones((1, 3, 5, 5)), {"encoder": pixels, "cache": False}, "row 0: .*not yet normalised"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            as_rows(data, **options)


def test_an_endless_timeout_still_reaches_the_hub(gateway, monkeypatch, tmp_path):
    monkeypatch.setattr(hub.constants, "HF_HUB_ETAG_TIMEOUT", 2_000_000_000)
    with pytest.raises((hub_errors.HfHubHTTPError, hub_errors.LocalEntryNotFoundError)) as raised:
        files.hub().hf_hub_download("no/model", "config.json", endpoint=gateway.url, cache_dir=tmp_path)
    assert "404" in f"{raised.value} {raised.value.__cause__}"


def test_minilm_knows_a_paraphrase():
    name = "Xenova/all-MiniLM-L6-v2"
    try:
        hub.hf_hub_download(name, "tokenizer.json")
    except hub_errors.LocalEntryNotFoundError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    texts = ["My card has not arrived", "Still waiting on delivery of the new Visa", "My cat has not eaten"]
    first, paraphrase, lookalike = as_rows(texts, encoder=name).features
    assert first @ paraphrase > first @ lookalike + 0.1
    assert np.allclose(as_rows(texts[:1], encoder=name, cache=False).features, first, atol=1e-6)
