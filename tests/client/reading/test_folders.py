import numpy as np
import pytest
from PIL import Image

from adapsne_client import InvalidInputError
from adapsne_client.reading import as_rows

RAMP = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (48, 1))


def save(folder, name, image=None, **options):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (image or Image.fromarray(RAMP)).save(folder / name, **options)


def test_subfolders_are_labels_and_paths_are_ids(tmp_path, caplog):
    names = ["cat/2.JPG", "cat/old/1.png", "loose.bmp", "é/1.webp"]
    for name in [*reversed(names), ".thumbnails/1.png", "cat/._2.jpg"]:
        save(tmp_path, name)
    (tmp_path / "cat/notes.txt").touch()
    (tmp_path / "cat/again").symlink_to(tmp_path)
    rows = as_rows(tmp_path)
    assert rows.ids.tolist() == names
    assert (rows.labels.names, rows.labels.codes.tolist()) == (["cat", "é"], [0, 0, -1, 1])
    assert (rows.features.shape, rows.features.dtype) == ((4, 768), np.uint8)
    assert "'cat/notes.txt'" in caplog.text
    assert as_rows(tmp_path / "é").labels is None
    assert as_rows(tmp_path, image_size=8).encoder != rows.encoder


def test_a_folder_one_level_too_high_is_pointed_out(tmp_path, caplog):
    for name in ["train/cat/1.png", "train/dog/1.png"]:
        save(tmp_path, name)
    as_rows(tmp_path / "train")
    assert not caplog.text
    as_rows(tmp_path)
    assert "Every image is labelled 'train'" in caplog.text


def test_one_scene_looks_the_same_in_every_size_and_mode(tmp_path):
    grey, upright = Image.fromarray(RAMP), Image.Exif()
    upright[0x0112] = 6
    ink = Image.merge("LA", [Image.new("L", grey.size), Image.fromarray(255 - RAMP)])
    save(tmp_path, "0.png")
    save(tmp_path, "large.jpg", grey.resize((1600, 700)).convert("RGB"))
    save(tmp_path, "cmyk.jpg", grey.convert("CMYK"))
    save(tmp_path, "palette.gif", grey.convert("P"))
    save(tmp_path, "deep.png", Image.fromarray(RAMP.astype(np.uint16) * 257))
    save(tmp_path, "float.tiff", Image.fromarray(RAMP / np.float32(255)))
    save(tmp_path, "transparent.png", ink)
    save(tmp_path, "sideways.jpg", grey.rotate(90, expand=True), exif=upright)
    features = as_rows(tmp_path).features.astype(int)
    assert np.ptp(features[0]) > 200
    assert np.abs(features - features[0]).max() <= 6


def test_deep_images_that_lose_their_detail_are_pointed_out(tmp_path, caplog):
    save(tmp_path, "full.png", Image.fromarray(RAMP.astype(np.uint16) * 257))
    as_rows(tmp_path)
    assert not caplog.text
    save(tmp_path, "full.png", Image.fromarray(RAMP.astype(np.uint16) * 16))
    as_rows(tmp_path)
    assert "top 8 bits" in caplog.text


def test_a_new_photo_changes_no_other_row(tmp_path):
    rng = np.random.default_rng(0)
    for name in ["a/1.png", "b/1.png", "a/2.png"]:
        before = as_rows(tmp_path).features if name == "a/2.png" else None
        save(tmp_path, name, Image.fromarray(rng.integers(256, size=(20, 30, 3), dtype=np.uint8)))
    assert np.array_equal(as_rows(tmp_path).features[[0, 2]], before)


def test_every_broken_image_is_named(tmp_path, caplog):
    for name in ["a/cut.jpg", "a/sound.jpg", "b/empty.png"]:
        save(tmp_path, name)
    (tmp_path / "a/cut.jpg").write_bytes((tmp_path / "a/cut.jpg").read_bytes()[:-60])
    (tmp_path / "b/empty.png").write_bytes(b"")
    (tmp_path / "b/gone.png").symlink_to("absent")
    with pytest.raises(InvalidInputError, match=r"truncated.*'a/cut.jpg', 'b/empty.png', 'b/gone.png'.*skip_broken"):
        as_rows(tmp_path)
    rows = as_rows(tmp_path, skip_broken=True)
    assert (rows.ids.tolist(), rows.labels.names) == (["a/sound.jpg"], ["a"])
    assert "'b/empty.png'" in caplog.text


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "has no images"),
        (["a.pdf"], "has no images.*only 'a.pdf'"),
        (["train/cat/1.png", "test/cat/1.png"], "splits and not classes"),
    ],
)
def test_a_folder_without_training_images_is_refused(tmp_path, names, cause):
    for name in names:
        save(tmp_path, name, format="png")
    with pytest.raises(InvalidInputError, match=cause):
        as_rows(tmp_path)
