"""Small pictures of an image folder's exemplars and suspects, for a report."""

import io
from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import ExifTags, Image

from adapsne_client.features.pictures import DAMAGE, Picture, load_pixels
from adapsne_service.view.contents import Contents

MOST_THUMBNAILS = 1500
SIDE_PX = 128
JPEG_QUALITY = 80
SIDEWAYS = (5, 6, 7, 8)


def add_thumbnails(contents: Contents, folder: Path) -> None:
    """IDs are paths within `folder`."""
    wanted = list(dict.fromkeys(_pictured_ids(contents)))
    with ThreadPoolExecutor() as pool:
        urls = pool.map(_data_url, (folder / row_id for row_id in wanted[:MOST_THUMBNAILS]))
        contents.thumbnails = {row_id: url for row_id, url in zip(wanted, urls, strict=False) if url}
    if (pictured := len(contents.thumbnails)) < len(wanted):
        contents.omissions.append(f"It has pictures of {pictured:,} of the {len(wanted):,} exemplars and suspects.")


def _pictured_ids(contents: Contents) -> Iterator[str]:
    """What a reader meets first comes first: each list's first page, then the maps, then the other pages."""
    documents = contents.documents
    pages = [path for path in documents if path.startswith(("exemplars/", "suspects/"))]
    groups = [documents[path] for path in pages if path.endswith("/0")]
    maps = [drawn for path, sheet in documents.items() if path.startswith("sheets/") for drawn in sheet]
    groups += [drawn["exemplars"] + drawn["suspects"] for drawn in maps]
    groups += [documents[path] for path in pages]
    return (record["id"] for records in groups for record in records)


def _data_url(path: Path) -> str | None:
    try:
        pixels = load_pixels(Picture(path.name, path), _fitted_size_px(path), Image.Resampling.LANCZOS)
    except DAMAGE:
        # A picture that has changed since it was sampled is no reason to lose the report.
        return None
    Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"


def _fitted_size_px(path: Path) -> tuple[int, int]:
    with Image.open(path) as image:
        is_sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
        width, height = image.size[::-1] if is_sideways else image.size
    scale = min(1, SIDE_PX / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))
