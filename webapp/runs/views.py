"""The list of runs, a run's page, and what operators do to runs."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe
from pydantic import BaseModel

from intershot.ledger import actions
from intershot.ledger.models import Run
from intershot.ledger.runs import results
from intershot.ledger.summaries import leading_attempt
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.errors import back
from webapp.inputs import read
from webapp.paging import page_of
from webapp.request import Request
from webapp.runs import files, operations, report
from webapp.runs.listing import RunQuery, find_run, rows
from webapp.runs.results import display_of


@needs(Role.VIEWER)
@require_safe
def runs(request: Request) -> HttpResponse:
    query = read(RunQuery, request.GET)
    page = page_of(request, query.runs(), query)
    context = {"page": page, "runs": rows(page.items), "query": query, "states": ["open", *Run.State.values]}
    return render(request, "runs/list.html", context)


class Overlay(BaseModel):
    over: int | None = None
    over_shot: int | None = None


@needs(Role.VIEWER)
@require_safe
def run(request: Request, run_id: int) -> HttpResponse:
    facility, run = request.facility, find_run(run_id)
    display, spool = display_of(facility, run), files.spool_of(facility, run)
    context = {
        "run": run,
        "row": rows([run])[0],
        "is_open": run.state in Run.OPEN,
        "is_configured": run.analysis in facility.analyses,
        "attempt": leading_attempt(run),
        "siblings": run.shot.runs.order_by("analysis", "number"),
        "upstream": Run.objects.filter(id__in=run.upstream.values()),
        "waterfall": report.waterfall(run),
        "logs": files.logs(spool),
        "has_inputs": spool and spool.plan.path.exists(),
        "has_outputs": spool and spool.outputs.exists(),
    }
    if run.state in Run.WITH_RESULT:
        over, comparable = _overlay(request, run), report.comparable(facility, run)
        context |= {
            "python_lines": report.python_lines(facility, run, display),
            "quality": report.quality(run, display),
            "newer": run.shot.runs.filter(
                analysis=run.analysis, tree=run.tree, state__in=Run.WITH_RESULT, number__gt=run.number
            ).last(),
            "over": over,
            "comparable": [over, *comparable] if over and over not in comparable else comparable,
        }
    return render(request, "runs/run.html", context)


def _overlay(request: Request, run: Run) -> Run | None:
    wish = read(Overlay, request.GET)
    if wish.over_shot is None or run.analysis not in request.facility.analyses:
        return find_run(wish.over) if wish.over else None
    if not (current := results(request.facility, wish.over_shot, run.analysis).last()):
        messages.error(request, f"Shot {wish.over_shot} has no {run.analysis} result to lay over this one.")
    return current


@needs(Role.PHYSICIST)
@require_POST
def start(request: Request) -> HttpResponse:
    analyses = [name for name in request.POST.getlist("analysis") if name]
    made = operations.start_runs(
        request.facility, request.POST.get("shots", ""), analyses, request.caller.name
    )
    messages.success(request, operations.started(*made))
    return back(request)


@needs(Role.OPERATOR)
@require_POST
def cancel(request: Request, run_id: int) -> HttpResponse:
    operations.cancel(run := find_run(run_id), request.caller.name)
    messages.success(request, f"Cancelled {run}.")
    return back(request)


@needs(Role.OPERATOR)
@require_POST
def retry(request: Request, run_id: int) -> HttpResponse:
    actions.retry(run := find_run(run_id), request.caller.name)
    messages.success(request, f"Retrying {run}.")
    return back(request)
