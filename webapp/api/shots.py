"""Shots, their phases, and pinning."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import Http404
from ninja import Query, Router

from intershot.ledger import actions
from intershot.ledger.models import Shot
from webapp.api.common import OPERATOR, Listed, Row
from webapp.paging import Window, page_of
from webapp.request import Request

router = Router(tags=["shots"])


class ShotOut(Row):
    shot: int
    armed_at: datetime | None
    pulse_at: datetime | None
    aborted_at: datetime | None
    pinned: bool
    simulated: bool
    phases: dict[str, datetime]
    """When each phase of its latest arming happened."""
    runs: list[int]
    """Its runs' ids."""


def _shots() -> QuerySet[Shot]:
    return Shot.objects.prefetch_related("announcements", "runs")


def _out(shot: Shot) -> ShotOut:
    phases = {each.phase: each.at for each in shot.announcements.all() if each.arming == shot.arming}
    runs = sorted(run.id for run in shot.runs.all())
    return ShotOut.model_validate({**vars(shot), "shot": shot.number, "phases": phases, "runs": runs})


@router.get("/shots", response=Listed[ShotOut])
def list_shots(request: Request, window: Query[Window]) -> Listed[ShotOut]:
    page = page_of(request, _shots(), window)
    return Listed(items=[_out(shot) for shot in page.items], next=page.next)


@router.get("/shots/{int:shot}", response=ShotOut)
def get_shot(request: Request, shot: int) -> ShotOut:
    if found := _shots().filter(number=shot).first():
        return _out(found)
    raise Http404(f"The ledger has no shot {shot}.")


@router.post("/shots/{int:shot}/pin", response=ShotOut, auth=OPERATOR)
def pin_shot(request: Request, shot: int) -> ShotOut:
    """A pinned shot's runs go before all others."""
    actions.pin(shot, request.caller.name)
    return get_shot(request, shot)


@router.post("/shots/{int:shot}/unpin", response=ShotOut, auth=OPERATOR)
def unpin_shot(request: Request, shot: int) -> ShotOut:
    actions.pin(shot, request.caller.name, pinned=False)
    return get_shot(request, shot)
