"""A folder of images, with subfolders as labels and relative paths as IDs."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from adapsne_client.extras import needing
from adapsne_client.features.batches import Meter, in_parallel
from adapsne_client.progress import Listener
from adapsne_client.reading.featurisers import IMAGE_SUFFIXES, image_rows
from adapsne_client.reading.options import ReadOptions
from adapsne_protocol.errors import InvalidInputError, listing
from adapsne_protocol.rows import Rows, check_ids, check_labels

CLUTTER = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
SPLITS = {"train", "test", "val", "valid", "validation"}

log = logging.getLogger(__name__)


def read_folder(folder: Path, options: ReadOptions, progress: Listener | bool | None) -> Rows:
    options.refuse_all_but("image_size", "skip_broken", data="a folder of images")
    with needing("image"):
        from adapsne_client.features.pictures import BrokenImageError
    names = _image_names(folder)
    try:
        return _rows(folder, names, options, progress)
    except BrokenImageError:
        broken = _broken(folder, names)
    causes = f"{next(iter(broken.values()), '')}" + (f". In all: {listing(list(broken))}" if len(broken) > 1 else "")
    if not options.skip_broken:
        raise InvalidInputError(f"{causes}. Remove what is broken, or pass skip_broken=True")
    log.warning("Going on without what is broken: %s.", causes)
    return _rows(folder, [name for name in names if name not in broken], options, progress)


def _rows(folder: Path, names: list[str], options: ReadOptions, progress: Listener | bool | None) -> Rows:
    ids = check_ids(names, len(names))
    labels = [name.partition("/")[0] if "/" in name else "" for name in names]
    rows = image_rows(((repr(name), folder / name) for name in names), options, Meter(progress, len(names)))
    return replace(rows, labels=check_labels(labels, len(names)) if any(labels) else None, ids=ids)


def _image_names(folder: Path) -> list[str]:
    names = list(walk(folder))
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    others = [name for name in names if not name.lower().endswith(IMAGE_SUFFIXES)]
    if not images:
        found = f", only {listing(others)}" if others else ""
        raise InvalidInputError(f"the folder has no images ({' '.join(IMAGE_SUFFIXES)}){found}")
    subfolders = {name.partition("/")[0] for name in images if "/" in name}
    if len(subfolders) > 1 and {name.lower() for name in subfolders} <= SPLITS:
        raise InvalidInputError(f"{listing(sorted(subfolders))} are splits and not classes: name the one to train on")
    if len(subfolders) == 1 and all(name.count("/") > 1 for name in images):
        log.warning("Every image is labelled %r. If the classes are the folders within it, name that one.", *subfolders)
    if unfit := [name for name in images if name != name.encode(errors="replace").decode()]:
        raise InvalidInputError(f"these names are not valid Unicode, so they cannot be IDs: {listing(unfit)}")
    if others:
        log.warning("Not using %s. Only these files are read: %s.", listing(others), " ".join(IMAGE_SUFFIXES))
    return images


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """The relative paths of all but hidden files, in order of name. Links are followed unless they loop."""
    if (place := folder.resolve()) in above:
        return
    with os.scandir(folder) as scan:
        entries = sorted((entry.name, entry.is_dir()) for entry in scan)
    for name, is_folder in entries:
        if name.startswith(".") or name.lower() in CLUTTER:
            continue
        if is_folder:
            yield from (f"{name}/{inner}" for inner in walk(folder / name, (*above, place)))
        else:
            yield name


def _broken(folder: Path, names: list[str]) -> dict[str, str]:
    """Each broken image's fault, so that one run names them all."""
    from adapsne_client.features.pictures import BrokenImageError, Picture, shrunken_pixels

    decode = shrunken_pixels(1).run

    def fault(name: str) -> str | None:
        try:
            decode([Picture(repr(name), folder / name)])
        except BrokenImageError as error:
            return str(error)
        return None

    return {name: cause for name, cause in zip(names, in_parallel(fault, names), strict=True) if cause}
