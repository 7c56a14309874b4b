import io
from base64 import b64decode

from PIL import ExifTags, Image

from adapsne_service.view import thumbnails
from adapsne_service.view.contents import Contents
from adapsne_service.view.thumbnails import add_thumbnails


def listing(*ids):
    return [{"id": row_id} for row_id in ids]


def test_pictures_are_small_and_upright_and_one_that_has_gone_is_told(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (800, 400)).save(tmp_path / "turned.jpg", exif=exif)
    Image.new("RGBA", (20, 10)).save(tmp_path / "small.png")
    contents = Contents("", {"exemplars/0": listing("turned.jpg", "gone.jpg"), "suspects/0": listing("small.png")})
    add_thumbnails(contents, tmp_path)
    sizes = {
        name: Image.open(io.BytesIO(b64decode(url.split(",")[1]))).size for name, url in contents.thumbnails.items()
    }
    assert sizes == {"turned.jpg": (64, 128), "small.png": (20, 10)}
    assert contents.omissions == ["It has pictures of 2 of the 3 exemplars and suspects."]


def test_past_the_limit_what_a_reader_meets_first_is_pictured(tmp_path, monkeypatch):
    for name in "abcd":
        Image.new("L", (2, 2)).save(tmp_path / name, "PNG")
    monkeypatch.setattr(thumbnails, "MOST_THUMBNAILS", 3)
    documents = {"exemplars/0": listing("a"), "exemplars/1": listing("b"), "suspects/0": listing("c")}
    contents = Contents("", documents | {"sheets/0/0": [{"exemplars": listing("a", "d"), "suspects": []}]})
    add_thumbnails(contents, tmp_path)
    assert list(contents.thumbnails) == ["a", "c", "d"]
