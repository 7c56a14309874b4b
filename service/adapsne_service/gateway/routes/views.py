"""A job that has succeeded, for people: what the console draws, its IDs as files, and its report."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Response
from pydantic_core import to_json

from adapsne_protocol.errors import listing
from adapsne_protocol.jobs import ADMIN_DEVICE
from adapsne_protocol.results import SampleResult
from adapsne_service.gateway.access import Caller
from adapsne_service.gateway.context import ThisGateway
from adapsne_service.gateway.following import find_job, reading_outputs
from adapsne_service.view.contents import gather_contents
from adapsne_service.view.documents import Document, JobView, ListName
from adapsne_service.view.downloads import FileKind, IdList, id_file
from adapsne_service.view.report import render_report
from adapsne_service.view.sheets import deal_into_sheets
from adapsne_worker.detail import Detail, UnreadableDetailError
from adapsne_worker.outputs import DETAIL, read_result
from adapsne_worker.store import Store, read_whole

RESULTS_KEPT_PARSED = 2
KEPT_PARSED_S = 300
MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "html": "text/html", "bin": "application/octet-stream"}

Number = Annotated[int, Path(ge=0, description="Counted from 0.")]

router = APIRouter(prefix="/jobs/{job_id}", tags=["views"])


class ParsedResults:
    """A page asks for many small parts of one result. A large one is slow to parse, and too large to keep for good."""

    def __init__(self) -> None:
        self.view = lru_cache(RESULTS_KEPT_PARSED)(self._parse)
        self._forgetting: asyncio.TimerHandle | None = None

    def keep_longer(self) -> None:
        if self._forgetting:
            self._forgetting.cancel()
        self._forgetting = asyncio.get_running_loop().call_later(KEPT_PARSED_S, self.view.cache_clear)

    @staticmethod
    def _parse(store: Store, folder: str) -> JobView:
        return JobView(SampleResult.model_validate_json(read_result(store, folder)))


_parsed = ParsedResults()


@dataclass(frozen=True)
class Outputs:
    """The stored files of a job that the caller may see."""

    job_id: str
    store: Store
    folder: str
    has_maps: bool

    @property
    def view(self) -> JobView:
        return _parsed.view(self.store, self.folder)

    @contextmanager
    def detail(self) -> Iterator[Detail]:
        with self.store.open(self.detail_name) as file:
            yield Detail(file)

    @property
    def detail_name(self) -> str:
        if not self.has_maps:
            raise HTTPException(404, "a fleet job's maps hold other devices' rows, so only the admin has them")
        return self.folder + DETAIL


async def _find_outputs(job_id: str, gateway: ThisGateway, caller: Caller) -> Outputs:
    job = await find_job(gateway, caller, job_id)
    if not job.outputs:
        raise HTTPException(409, f"job {listing([job.id])} has no result: its status is {job.status}")
    _parsed.keep_longer()
    return Outputs(job.id, gateway.store, job.outputs, has_maps=not job.fleet or caller.device == ADMIN_DEVICE)


def _outputs(outputs: Annotated[Outputs, Depends(_find_outputs)]) -> Iterator[Outputs]:
    try:
        with reading_outputs(outputs.job_id):
            yield outputs
    except UnreadableDetailError as error:
        raise HTTPException(409, str(error)) from None


JobOutputs = Annotated[Outputs, Depends(_outputs)]


def _file_reply(*kinds: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {MEDIA_TYPES[kind]: {} for kind in kinds}}}}


@router.get("/view/overview", response_model=Document)
async def view_overview(gateway: ThisGateway, outputs: JobOutputs) -> Response:
    """The result without its long lists. The routes under `view` serve the console, and give IDs and labels as text."""
    return _json(await gateway.inspect(lambda: outputs.view.overview(has_maps=outputs.has_maps)))


@router.get("/view/{list_name}/{page}", response_model=list[Document])
async def view_page(list_name: ListName, page: Number, gateway: ThisGateway, outputs: JobOutputs) -> Response:
    """One page of a long list. Pages past the last are empty."""
    return _json(await gateway.inspect(lambda: outputs.view.page(list_name, page)))


@router.get("/view/maps/{class_number}/{number}", response_model=Document)
async def view_map(class_number: Number, number: Number, gateway: ThisGateway, outputs: JobOutputs) -> Response:
    """One map of one class, both numbered as in the result: its rows, cells, exemplars, near copies and suspects."""
    return _json(await gateway.inspect(lambda: _draw(outputs, "map", class_number, number)))


# How maps are dealt into sheets is the console's own affair, and no promise to other callers.
@router.get("/view/sheets/{class_number}/{number}", include_in_schema=False)
async def view_sheet(class_number: Number, number: Number, gateway: ThisGateway, outputs: JobOutputs) -> Response:
    return _json(await gateway.inspect(lambda: _draw(outputs, "sheet", class_number, number)))


@router.get("/ids/{list_name}.{kind}", **_file_reply("json", "csv"))
async def download_ids(list_name: IdList, kind: FileKind, gateway: ThisGateway, outputs: JobOutputs) -> Response:
    """JSON holds the IDs alone, exactly as given. CSV adds columns, and an apostrophe to what would be a formula."""
    return _attachment(await gateway.inspect(lambda: id_file(outputs.view.result, list_name, kind)), list_name, kind)


@router.get("/report", **_file_reply("html"))
async def download_report(gateway: ThisGateway, outputs: JobOutputs) -> Response:
    """The job's page as one HTML file that works offline."""

    def render() -> bytes:
        title = f"Job {outputs.job_id}"
        if not outputs.has_maps:
            return render_report(gather_contents(outputs.view, None, title))
        with outputs.detail() as detail:
            return render_report(gather_contents(outputs.view, detail, title))

    return _attachment(await gateway.inspect(render), f"adapsne-{outputs.job_id}", "html")


@router.get("/detail", **_file_reply("bin"))
async def download_detail(gateway: ThisGateway, outputs: JobOutputs) -> Response:
    """Every map as it is stored, from which the command line makes a report with the device's own pictures."""
    return _attachment(await gateway.inspect(lambda: read_whole(outputs.store, outputs.detail_name)), "detail", "bin")


def _draw(outputs: Outputs, part: Literal["map", "sheet"], class_number: int, number: int) -> object:
    view, classes = outputs.view, outputs.view.result.classes
    with outputs.detail() as detail:
        if class_number < len(classes):
            report = classes[class_number]
            if part == "map" and number < len(report.maps):
                return view.map(detail, class_number, number)
            if part == "sheet" and number < len(deal_into_sheets(report)):
                return view.sheet(detail, class_number, number)
    raise HTTPException(404, f"there is no {part} {number} of class {class_number}")


def _json(document: object) -> Response:
    return Response(to_json(document), media_type=MEDIA_TYPES["json"])


def _attachment(content: bytes, stem: str, kind: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{kind}"', "X-Content-Type-Options": "nosniff"}
    return Response(content, headers=headers, media_type=MEDIA_TYPES[kind])
