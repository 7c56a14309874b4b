"""A result cut into the small JSON documents that the page draws: an overview, pages of lists, and sheets of maps.

IDs and labels are always text here, since JavaScript would round a large integer.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from adapsne_protocol.options import Label, RowId
from adapsne_protocol.results import SampleResult
from adapsne_service.view.sheets import deal_into_sheets, panels
from adapsne_service.view.walls import bounds, grid_walls, median_walls
from adapsne_worker.anchors import Anchor
from adapsne_worker.detail import Detail, StoredMap

PAGE_RECORDS = 200
COPIES_NAMED = 5
# Mislabelled rows tend to share their nearest exemplar, and hundreds of them would bury its map.
SUSPECTS_PER_EXEMPLAR = 12
MARGIN = 0.06

Document = dict[str, Any]
ListName = Literal["classes", "exemplars", "suspects", "copies"]


class JobView:
    def __init__(self, result: SampleResult) -> None:
        self.result = result
        self._lists: dict[ListName, tuple[Sequence[object], Callable[[int], Document]]] = {
            "classes": (result.classes, self._class),
            "exemplars": (result.exemplar_ids, self._exemplar),
            "suspects": (result.suspect_labels, self._suspect),
            "copies": (result.near_copies, self._burst),
        }

    def length(self, name: ListName) -> int:
        return len(self._lists[name][0])

    def overview(self, *, has_maps: bool) -> Document:
        result = self.result
        long_lists = {"exemplar_ids", "indices", "represents", "classes", "near_copies", "suspect_labels"}
        return {
            **result.model_dump(mode="json", exclude=long_lists),
            "lengths": {name: self.length(name) for name in self._lists},
            "page_records": PAGE_RECORDS,
            "copy_rows": sum(len(burst.copy_ids) for burst in result.near_copies),
            "labelled": any(report.label is not None for report in result.classes),
            "ids_are_positions": result.exemplar_ids == result.indices.tolist(),
            "has_maps": has_maps,
        }

    def page(self, name: ListName, number: int) -> list[Document]:
        records, describe = self._lists[name]
        return [describe(position) for position in range(len(records))[number * PAGE_RECORDS :][:PAGE_RECORDS]]

    def sheet(self, detail: Detail, class_number: int, number: int) -> list[Document]:
        """Each map comes with its `panel`, the part of the sheet that its `frame` is drawn in."""
        numbers = deal_into_sheets(self.result.classes[class_number])[number]
        maps = [self.map(detail, class_number, each) for each in numbers]
        places = panels([len(drawn["ids"]) for drawn in maps])
        return [{**drawn, "panel": _rounded(panel)} for drawn, panel in zip(maps, places, strict=True)]

    def map(self, detail: Detail, class_number: int, number: int) -> Document:
        """Lists of marks name a row by its position in `ids`."""
        report = self.result.classes[class_number]
        loop, stored = report.maps[number], detail.read_map(report.label, number)
        box = bounds(stored.places)
        frame = box + MARGIN * (np.ptp(box, axis=0).max() or 1) * np.array([[-1], [1]])
        if self.result.method == "adapsne":
            walls = median_walls(stored.places, stored.cells, frame)
        else:
            walls = grid_walls(stored.places, loop.grid, frame)
        return {
            "loop": loop.model_dump(),
            "ids": [str(row_id) for row_id in stored.ids],
            "places": _rounded(stored.places),
            "frame": _rounded(frame),
            "walls": _rounded(list(walls)),
            "cells": len(set(stored.cells.tolist()) - {-1}),
            **self._marks(stored),
        }

    def _marks(self, stored: StoredMap) -> Document:
        def among(positions: dict[RowId | None, int], describe: Callable[[int], Document]) -> list[Document]:
            found = sorted((positions[row_id], row) for row, row_id in enumerate(stored.ids) if row_id in positions)
            return [{**describe(position), "row": row} for position, row in found]

        anchors = list(_uncrowded(stored.anchors))
        return {
            "exemplars": among(self._ranks, self._exemplar),
            "copies": among(self._bursts, self._burst),
            "suspects": [{**self._suspect(anchor.suspect), "row": anchor.row} for anchor in anchors],
            "undrawn_suspects": len(stored.anchors) - len(anchors),
        }

    @cached_property
    def _ranks(self) -> dict[RowId | None, int]:
        return {row_id: rank for rank, row_id in enumerate(self.result.exemplar_ids)}

    @cached_property
    def _bursts(self) -> dict[RowId | None, int]:
        return {burst.id: position for position, burst in enumerate(self.result.near_copies)}

    def _class(self, position: int) -> Document:
        report = self.result.classes[position]
        return {
            **report.model_dump(exclude={"maps"}),
            "number": position,
            "label": _text(report.label),
            "maps": len(report.maps),
            "sheets": len(deal_into_sheets(report)),
            "mapped_rows": sum(loop.rows for loop in report.maps),
        }

    def _exemplar(self, position: int) -> Document:
        result = self.result
        return {
            "id": str(result.exemplar_ids[position]),
            "rank": position + 1,
            "represents": result.represents[position],
        }

    def _suspect(self, position: int) -> Document:
        suspect = self.result.suspect_labels[position]
        texts = {name: str(getattr(suspect, name)) for name in ("id", "label", "likely_label")}
        return {**texts, "confidence": suspect.confidence}

    def _burst(self, position: int) -> Document:
        burst = self.result.near_copies[position]
        named = [str(row_id) for row_id in burst.copy_ids[:COPIES_NAMED]]
        return {"id": _text(burst.id), "copies": len(burst.copy_ids), "copy_ids": named}


def _uncrowded(anchors: list[Anchor]) -> Iterator[Anchor]:
    crowds: Counter[int] = Counter()
    for anchor in anchors:
        crowds[anchor.row] += 1
        if crowds[anchor.row] <= SUSPECTS_PER_EXEMPLAR:
            yield anchor


def _text(name: Label | None) -> str | None:
    return None if name is None else str(name)


def _rounded(values: Any) -> Any:
    return np.asarray(values, np.float64).round(4).tolist()
