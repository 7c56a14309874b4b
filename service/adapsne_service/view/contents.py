"""What goes into a report. Each kind of content has a budget, so the file stays small however large the job was."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, get_args

from pydantic_core import to_json

from adapsne_service.view.documents import PAGE_RECORDS, JobView, ListName
from adapsne_service.view.downloads import FileKind, IdList, id_file
from adapsne_service.view.sheets import deal_into_sheets
from adapsne_worker.detail import Detail

LIST_BYTES = 512 << 10
MAPS_BYTES = 4 << 20
DOWNLOAD_BYTES = 4 << 20
NOUNS = {"classes": "classes", "exemplars": "exemplars", "suspects": "suspect labels", "copies": "bursts of copies"}


@dataclass
class Contents:
    title: str
    documents: dict[str, Any] = field(default_factory=dict)
    """By the path that the console would fetch them from."""
    downloads: dict[str, str] = field(default_factory=dict)
    thumbnails: dict[str, str] = field(default_factory=dict)
    """Data URLs, by row ID."""
    omissions: list[str] = field(default_factory=list)


def gather_contents(view: JobView, detail: Detail | None, title: str) -> Contents:
    contents = Contents(title, {"overview": view.overview(has_maps=detail is not None)})
    listed = {name: _add_list(contents, view, name) for name in get_args(ListName)}
    if detail:
        _add_maps(contents, view, detail, listed["classes"])
    _add_downloads(contents, view)
    return contents


def _add_list(contents: Contents, view: JobView, name: ListName) -> int:
    length = view.length(name)
    numbers = range(-(-length // PAGE_RECORDS))
    pages = _within(LIST_BYTES, ((f"{name}/{number}", view.page(name, number)) for number in numbers))
    contents.documents |= pages
    if (listed := sum(map(len, pages.values()))) < length:
        contents.omissions.append(f"It lists the first {listed:,} of {length:,} {NOUNS[name]}.")
    return listed


def _add_maps(contents: Contents, view: JobView, detail: Detail, listed_classes: int) -> None:
    classes = view.result.classes
    turns = _in_turns([len(deal_into_sheets(report)) for report in classes[:listed_classes]])
    drawn = ((f"sheets/{owner}/{number}", view.sheet(detail, owner, number)) for owner, number in turns)
    contents.documents |= (sheets := _within(MAPS_BYTES, drawn))
    held, made = sum(map(len, sheets.values())), sum(len(report.maps) for report in classes)
    if held < made:
        contents.omissions.append(f"It holds {held:,} of {made:,} maps, taken from the classes in turn.")


def _add_downloads(contents: Contents, view: JobView) -> None:
    for name, kind in product(get_args(IdList), get_args(FileKind)):
        if len(file := id_file(view.result, name, kind)) <= DOWNLOAD_BYTES:
            contents.downloads[f"{name}.{kind}"] = file.decode()
        else:
            contents.omissions.append(f"It leaves out {name}.{kind}, which is over {DOWNLOAD_BYTES >> 20} MiB.")


def _in_turns(counts: list[int]) -> Iterator[tuple[int, int]]:
    for number in range(max(counts)):
        yield from ((owner, number) for owner, count in enumerate(counts) if number < count)


def _within(budget_bytes: int, documents: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Up to and including the document that spends the budget."""
    taken = {}
    for path, document in documents:
        taken[path] = document
        if (budget_bytes := budget_bytes - len(to_json(document))) <= 0:
            break
    return taken
