"""The report, a comparison and a what-if, under one filter; and the forecast for the settings form."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, get_args

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_http_methods, require_safe

from connectors.errors import PermanentError
from intershot.ledger.versions import standing_version
from intershot.timing.outlook import next_run
from intershot.timing.selection import OVERHEAD, PARTS, Changes, Circuit, Groups, Selection, Split
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.analyses.editing import known
from webapp.analyses.form import SettingsForm
from webapp.request import Request

if TYPE_CHECKING:
    from intershot.timing.records import Records

RECENT_SHOTS = 500
"""A page opens on the days of so many, so that it does not slow down over the years."""
_STAGES = (*PARTS, OVERHEAD)
_KINDS = {"live": "live runs", "rerun": "re-runs", "shadow": "shadow mode", "skipped": "skipped"}


def _page(answer: Callable[[Request, "Records"], str]) -> Callable[[Request], HttpResponse]:
    """A page that shows `answer`'s HTML below the filter. A fault leaves all that was typed in place."""

    @needs(Role.VIEWER)
    @require_safe
    @wraps(answer)
    def view(request: Request) -> HttpResponse:
        from intershot.timing.display.html import styles
        from intershot.timing.ledger import read_ledger, recent_since

        facility, typed, recent = request.facility, request.GET, recent_since(request.facility, RECENT_SHOTS)
        chosen = {name: typed[name] for name in Selection.model_fields if typed.get(name)}
        if is_recent := recent and not typed:
            chosen["since"] = str(recent)
        html, fault, records = "", "", None
        try:
            selection = Selection.asked(**chosen)
            records = read_ledger(facility, selection.since)
            html = answer(request, records.select(selection))
        except PermanentError as error:
            fault = str(error)
        context = {
            "here": answer.__name__,
            "html": html,
            "fault": fault,
            "styles": styles(),
            "typed": typed,
            "since": chosen.get("since", ""),
            "is_recent": is_recent,
            # An empty `since` keeps a page from opening on the latest days, but the API refuses it.
            "page_query": urlencode({"since": ""} | chosen),
            "api_query": urlencode(chosen),
            "splits": get_args(Split),
            "choices": _choices(records or read_ledger(facility, recent), chosen),
            "stages": [
                (name, typed.get(f"scale.{name}", ""), typed.get(f"set.{name}", "")) for name in _STAGES
            ],
        }
        return render(request, f"timing/{answer.__name__}.html", context, status=422 if fault else 200)

    return view


def _choices(records: "Records", chosen: dict[str, str]) -> list[tuple[str, str, dict[str, str], str]]:
    """Each list's name, label, options by value, and chosen value."""
    lists = {
        name: (
            name.capitalize(),
            {"": "any"} | {each: each for each in (*records.names(name), chosen.get(name)) if each},
        )
        for name in ("campaign", "analysis", "site")
    } | {
        "circuit": ("Circuit", {"": "any"} | {state: state.replace("_", " ") for state in get_args(Circuit)}),
        "kind": ("Kind", {"": _KINDS[records.kind]} | {k: v for k, v in _KINDS.items() if k != records.kind}),
        "simulated": (
            "Simulated shots",
            {"": "counted", "false": "left out", "true": "alone"}
            if records.counts_simulated
            else {"": "left out", "true": "alone"},
        ),
    }
    return [(name, label, options, chosen.get(name, "")) for name, (label, options) in lists.items()]


@_page
def report(request: Request, records: "Records") -> str:
    from intershot.timing.display.html import report_part

    return report_part(records)


@_page
def compare(request: Request, records: "Records") -> str:
    from intershot.timing import comparison
    from intershot.timing.display.html import comparison_part

    if "by" not in request.GET:
        return ""
    groups = Groups.asked(**{name: request.GET.get(name, "").strip() for name in Groups.model_fields})
    return comparison_part(comparison.compare(records, groups))


@_page
def what_if(request: Request, records: "Records") -> str:
    from intershot.timing import what_if
    from intershot.timing.display.html import what_if_part

    scale, seconds = (
        {stage: amount for stage in _STAGES if (amount := request.GET.get(f"{way}.{stage}", "").strip())}
        for way in ("scale", "set")
    )
    changes = Changes.asked(scale=scale, seconds=seconds, cycle_s=request.GET.get("at_cycle_s"))
    return what_if_part(what_if.what_if(records, changes))


@needs(Role.VIEWER)
@require_http_methods(["GET", "POST"])
def forecast(request: Request, name: str) -> HttpResponse:
    """For the standing settings, or for those of the form that is posted. Nothing is saved."""
    facility = request.facility
    base = standing_version(known(facility, name))
    if request.method == "GET":
        sites = next_run(facility, name)
    else:
        draft = SettingsForm(facility, base, request.POST).draft()
        sites = next_run(facility, name, draft.values, draft.sites) if draft else []
    return render(request, "timing/forecast.html", {"sites": sites})
