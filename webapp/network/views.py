"""Each site's latest probe, and how its path has changed."""

from collections import defaultdict
from collections.abc import Sequence

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from intershot.ledger.models import Probe
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.charts import Chart, line
from webapp.request import Request

_HISTORY = 200
Curves = dict[tuple[str, int], list[tuple[float, float]]]


@needs(Role.VIEWER)
@require_safe
def network(request: Request) -> HttpResponse:
    sites = []
    for name, site in request.facility.sites.items():
        if site.ssh:
            probes = list(Probe.objects.filter(site=name).order_by("-at")[:_HISTORY])
            sites.append({"name": name, "latest": next(iter(probes), None), "charts": _charts(probes)})
    return render(request, "network/page.html", {"sites": sites})


def _charts(probes: Sequence[Probe]) -> list[Chart]:
    if not probes:
        return []
    charts = [_profile(_curves(probes[0]), direction) for direction in ("to", "from")]
    return charts + (_history(probes) if len(probes) > 1 else [])


def _curves(probe: Probe) -> Curves:
    curves: Curves = defaultdict(list)
    for point in probe.points:
        curves[point["direction"], point["dscp"]].append((point["rate_mbps"], point["goodput_mbps"]))
    return curves


def _mark(dscp: int) -> str:
    return f"DSCP {dscp}" if dscp else "unmarked"


def _profile(curves: Curves, direction: str) -> Chart:
    own = {dscp: [(0, 0), *points] for (way, dscp), points in curves.items() if way == direction}
    best = max((goodput for points in own.values() for _, goodput in points), default=0)
    lines = [line("all that is offered", [0, best], [0, best], colour=None, style="thin")]
    for place, (dscp, points) in enumerate(own.items()):
        lines.append(line(_mark(dscp), [x for x, _ in points], [y for _, y in points], colour=place))
    return Chart(title=f"Goodput {direction} the site", x_label="Mb/s offered", y_label="Mb/s", lines=lines)


def _history(probes: Sequence[Probe]) -> list[Chart]:
    days = [(probe.at - timezone.now()).total_seconds() / 86400 for probe in probes]
    peaks: Curves = defaultdict(list)
    for day, probe in zip(days, probes, strict=True):
        for key, points in _curves(probe).items():
            peaks[key].append((day, max(goodput for _, goodput in points)))
    lines = [
        line(f"{way}, {_mark(dscp)}", [x for x, _ in points], [y for _, y in points], colour=place)
        for place, ((way, dscp), points) in enumerate(peaks.items())
    ]
    round_trip = [line("least", days, [probe.rtt_ms for probe in probes])]
    return [
        Chart(title="Highest goodput", x_label="days from now", y_label="Mb/s", lines=lines),
        Chart(title="Round trip", x_label="days from now", y_label="ms", lines=round_trip),
    ]
