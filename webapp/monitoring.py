"""What monitoring systems ask for: Prometheus metrics, and a word on health."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count
from django.http import HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from intershot.facility.model import Facility
from intershot.ledger import health as ledger_health
from intershot.ledger.models import Pause, Run
from intershot.timing.lateness import pulses_behind
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.alerts.current import current_alerts
from webapp.alerts.parts import parts
from webapp.control_room.board import cycle
from webapp.control_room.broadcast import broadcast_for
from webapp.request import Request

_METRICS = {
    "shot": ("The current shot.", []),
    "last_pulse_timestamp_seconds": ("When the last pulse fired.", []),
    "part_up": ("1 if the part is known to be well.", ["part"]),
    "alerts": ("Alerts that stand.", []),
    "screens": ("Open control-room screens.", []),
    "paused": ("1 if the analysis is paused.", ["analysis"]),
    "runs": ("Runs that are open, or ended in the last 24 hours.", ["analysis", "state"]),
    "latency_seconds": ("Of the latest live result: from the pulse.", ["analysis"]),
    "turnaround_seconds": ("Of the latest live result: from its last input.", ["analysis"]),
    "overhead_seconds": ("Of the latest live result: turnaround less compute.", ["analysis"]),
    "pulses_behind": ("Of the latest live result: later pulses that fired before it.", ["analysis"]),
    "stage_seconds": ("Of the latest live result: seconds on the critical path.", ["analysis", "stage"]),
}
Sample = tuple[str, list[str], float | None]


@needs(Role.NONE)
@require_safe
def health(request: Request) -> HttpResponse:
    """Anyone may ask, so it gives one word. Only a lost ledger gives 503: a proxy must not hide an alert."""
    return JsonResponse({"status": "degraded" if ledger_health.alerts(request.facility) else "ok"})


@needs(Role.VIEWER)
@require_safe
def metrics(request: Request) -> HttpResponse:
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()
    for name, labels, value in (*_system(request.facility), *_analyses(request.facility)):
        if value is not None:
            if name not in gauges:
                gauges[name] = Gauge(name, *_METRICS[name], namespace="intershot", registry=registry)
            (gauges[name].labels(*labels) if labels else gauges[name]).set(value)
    return HttpResponse(generate_latest(registry), CONTENT_TYPE_LATEST)


def _system(facility: Facility) -> Iterator[Sample]:
    now = cycle(facility, timezone.now())
    yield "shot", [], now.shot.number if now.shot else None
    yield "last_pulse_timestamp_seconds", [], now.last_pulse_at.timestamp() if now.last_pulse_at else None
    yield "alerts", [], len(current_alerts(facility))
    yield "screens", [], broadcast_for(facility).screens
    for part in parts(facility):
        yield "part_up", [part.name], part.state == "well"


def _analyses(facility: Facility) -> Iterator[Sample]:
    recent = Run.objects.filter(ended_at__gt=timezone.now() - timedelta(days=1))
    counts = {
        (analysis, state): count
        for runs in (recent, Run.objects.filter(state__in=Run.OPEN))
        for analysis, state, count in runs.values_list("analysis", "state").annotate(Count("id"))
    }
    paused = Pause.objects.in_bulk()
    for name in facility.analyses:
        yield "paused", [name], name in paused
        for state in Run.State.values:
            yield "runs", [name, state], counts.get((name, state), 0)
        if (
            run := Run.objects.filter(analysis=name, live=True, state__in=Run.WITH_RESULT)
            .order_by("id")
            .last()
        ):
            yield "latency_seconds", [name], run.latency_s
            yield "turnaround_seconds", [name], run.turnaround_s
            yield "overhead_seconds", [name], run.overhead_s
            yield "pulses_behind", [name], pulses_behind([run]).get(run.id)
            for stage, seconds in run.shares.items():
                yield "stage_seconds", [name, stage], seconds
