from datetime import timedelta

from django.utils import timezone

from intershot.ledger.models import Probe
from tests.webapp.callers import logged_in


def probed(days_ago, rtt_ms, unmarked_mbps):
    points = [
        {"dscp": dscp, "direction": direction, "rate_mbps": rate, "goodput_mbps": min(rate, limit)}
        for dscp, limit in ((0, unmarked_mbps), (46, 94))
        for direction in ("to", "from")
        for rate in (10, 40, 160)
    ]
    at = timezone.now() - timedelta(days=days_ago)
    Probe.objects.create(site="far", at=at, rtt_ms=rtt_ms, median_rtt_ms=rtt_ms + 1, points=points)


def test_the_latest_probe_is_plotted_beside_the_earlier_ones(facility):
    probed(0, 12.3, unmarked_mbps=3)
    probed(2, 15, unmarked_mbps=30)
    page = logged_in("viewer").get("/network")
    assert "12.3 ms" in page.text
    assert "intershot probe --site near" in page.text
    to_site, _, peaks, round_trip = page.context["sites"][1]["charts"]
    curves = {line.name: line.y for line in to_site.lines[1:]}
    assert curves == {"unmarked": [0, 3, 3, 3], "DSCP 46": [0, 10, 40, 94]}
    assert (peaks.lines[0].name, peaks.lines[0].y) == ("to, unmarked", [3, 30])
    assert round_trip.lines[0].y == [12.3, 15]
