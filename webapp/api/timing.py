"""The timing analysis. What needs pandas is imported at first use, so that the server starts fast."""

from io import BytesIO
from typing import TYPE_CHECKING, Literal

from django.http import FileResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from intershot.timing.answers import Comparison, Report, WhatIf
from intershot.timing.outlook import NextRun, Outlook, live_runs, next_run
from intershot.timing.selection import Changes, Groups, Selection
from webapp.analyses.editing import known
from webapp.api.analyses import Changes as Changed
from webapp.api.common import Listed
from webapp.request import Request

if TYPE_CHECKING:
    from intershot.timing.records import Records

router = Router(tags=["timing"])


class Supposed(BaseModel):
    scale: list[str] = Field(default=[], description="Such as `compute=1/3`; a factor of 0 removes a stage.")
    set: list[str] = Field(default=[], description="Seconds, such as `overhead=1`.")
    at_cycle_s: float | None = Field(default=None, description="Another cycle length.")


def _records(request: Request, selection: Selection, every_kind: bool = False) -> "Records":
    from intershot.timing.ledger import read_ledger

    return read_ledger(request.facility, selection.since).select(selection, every_kind=every_kind)


@router.get("/timing/report", response=Report)
def get_report(request: Request, selection: Query[Selection]) -> Report:
    """What was on time, each stage's time, and the cause of each miss."""
    from intershot.timing.summary import summarise

    return summarise(_records(request, selection))


@router.get("/timing/report.html")
def download_report(request: Request, selection: Query[Selection]) -> FileResponse:
    """The same as one self-contained page."""
    from intershot.timing.display.html import report_page

    page = report_page(_records(request, selection), request.facility.name, selection)
    return FileResponse(BytesIO(page.encode()), as_attachment=True, filename="timing.html")


@router.get("/timing/compare", response=Listed[Comparison])
def compare_groups(request: Request, groups: Query[Groups], selection: Query[Selection]) -> object:
    """Two groups side by side, with 95% confidence intervals."""
    from intershot.timing.comparison import compare

    return {"items": compare(_records(request, selection), groups)}


@router.get("/timing/what-if", response=WhatIf)
def suppose(request: Request, supposed: Query[Supposed], selection: Query[Selection]) -> WhatIf:
    """The same runs with stages scaled or set, or at another cycle length."""
    from intershot.timing.what_if import what_if

    changes = Changes.typed(supposed.scale, supposed.set, supposed.at_cycle_s)
    return what_if(_records(request, selection), changes)


@router.get("/timing/export")
def export_rows(
    request: Request, selection: Query[Selection], format: Literal["csv", "parquet"] = "csv"
) -> FileResponse:
    """A row for each shot, analysis, attempt and stage, of every kind of run."""
    from intershot.timing.files.writing import write_rows

    write_rows(_records(request, selection, every_kind=True).rows(), file := BytesIO(), format)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"timing.{format}")


@router.get("/timing/forecast/{name}", response=Listed[NextRun])
def forecast_standing(request: Request, name: str) -> object:
    """The analysis's next run, on each of its sites."""
    return {"items": next_run(request.facility, known(request.facility, name))}


@router.post("/timing/forecast/{name}", response=Listed[NextRun])
def forecast_changed(request: Request, name: str, changes: Changed) -> object:
    """The same with some settings changed. Nothing is saved."""
    return {"items": next_run(request.facility, known(request.facility, name), changes.values)}


@router.get("/timing/live", response=Listed[Outlook])
def forecast_live(request: Request) -> object:
    """When each live run should end."""
    return {"items": list(live_runs(request.facility).values())}
