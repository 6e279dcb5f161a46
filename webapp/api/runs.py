"""Runs: their lists, details, plots and files, and starting, cancelling and retrying them."""

from datetime import datetime
from typing import Any

from django.http import HttpResponseBase
from ninja import Query, Router, Status
from pydantic import BaseModel, Field, FiniteFloat

from connectors.errors import PermanentError
from intershot.ledger import actions
from intershot.ledger.models import Run
from intershot.ledger.summaries import with_details
from webapp.api.common import OPERATOR, PHYSICIST, Listed, Row
from webapp.inputs import Body
from webapp.paging import page_of
from webapp.request import Request
from webapp.runs import files, operations
from webapp.runs.listing import RunQuery, RunRow, find_run, rows
from webapp.runs.plots import Plots, plots
from webapp.runs.report import same_code
from webapp.runs.results import read_result

router = Router(tags=["runs"])


class SpanOut(Row):
    stage: str
    start: datetime
    end: datetime


class AttemptOut(Row):
    number: int
    site: str
    state: str
    reason: str
    job_id: str
    input_hashes: dict[str, str]
    """By piece, the SHA-256 of what was shipped."""
    spans: list[SpanOut]


class RunOut(RunRow):
    engine_version: str
    upstream: dict[str, int]
    attempts: list[AttemptOut]


class NewRuns(Body):
    shots: list[int] | str = Field(description="Numbers, or text such as `186610, 186612-186620`.")
    analyses: list[str] = Field(default=[], description="By default all that are on.")
    values: dict[str, Any] = Field(default={}, description="Settings to change, for these runs alone.")
    sites: list[str] = Field(default=[], description="Sites in order of preference, for these runs alone.")


class Started(BaseModel):
    items: list[RunRow]
    absent: list[int] = Field(description="Shots that were left out because MDSplus does not have them.")


@router.get("/runs", response=Listed[RunRow])
def list_runs(request: Request, query: Query[RunQuery]) -> Listed[RunRow]:
    page = page_of(request, query.runs(), query)
    return Listed(items=rows(page.items), next=page.next)


@router.post("/runs", response={201: Started}, auth=PHYSICIST)
def start_runs(request: Request, new: NewRuns) -> Status[Started]:
    """Run shots that have been fired. Earlier results are kept: a re-run gets a pulse of its own."""
    shots = new.shots if isinstance(new.shots, str) else " ".join(map(str, new.shots))
    made, absent = operations.start_runs(
        request.facility, shots, new.analyses, request.caller.name, new.values, new.sites
    )
    runs = with_details(Run.objects.filter(id__in=[run.id for run in made])).order_by("id")
    return Status(201, Started(items=rows(list(runs)), absent=absent))


@router.get("/runs/{int:run_id}", response=RunOut)
def get_run(request: Request, run_id: int) -> RunOut:
    run = find_run(run_id)
    attempts = [{**vars(each), "spans": list(each.spans.order_by("start"))} for each in run.attempts.all()]
    more = {"engine_version": run.engine_version, "upstream": run.upstream, "attempts": attempts}
    return RunOut.model_validate({**dict(rows([run])[0]), **more})


@router.post("/runs/{int:run_id}/cancel", response=RunOut, auth=OPERATOR)
def cancel_run(request: Request, run_id: int) -> RunOut:
    operations.cancel(find_run(run_id), request.caller.name)
    return get_run(request, run_id)


@router.post("/runs/{int:run_id}/retry", response=RunOut, auth=OPERATOR)
def retry_run(request: Request, run_id: int) -> RunOut:
    """Resume a failed or cancelled run."""
    actions.retry(find_run(run_id), request.caller.name)
    return get_run(request, run_id)


@router.get("/runs/{int:run_id}/plots", response=Plots)
def get_plots(
    request: Request, run_id: int, time: FiniteFloat | None = None, over: int | None = None
) -> Plots:
    """The result's charts, read from MDSplus, at the slice nearest `time`. `over` is a second run's id."""
    runs = [find_run(each) for each in (run_id, over) if each is not None]
    if over is not None and not same_code(request.facility, runs[0], runs[1]):
        raise PermanentError(f"{runs[1]} is of another code, so it cannot be laid over {runs[0]}.")
    return plots([read_result(request.facility, run) for run in runs], time)


@router.get("/runs/{int:run_id}/logs", response=dict[str, str])
def get_logs(request: Request, run_id: int) -> dict[str, str]:
    """By piece, the end of what it printed on the site."""
    return files.logs(files.spool_of(request.facility, find_run(run_id)))


@router.get("/runs/{int:run_id}/inputs.zip", url_name="inputs")
def get_inputs(request: Request, run_id: int) -> HttpResponseBase:
    """The files that were shipped, and each piece's script."""
    return files.inputs(request, find_run(run_id))


@router.get("/runs/{int:run_id}/outputs.zip", url_name="outputs")
def get_outputs(request: Request, run_id: int) -> HttpResponseBase:
    """The files that came back, and each piece's whole log."""
    return files.outputs(request, find_run(run_id))
