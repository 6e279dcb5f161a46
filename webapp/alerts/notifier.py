"""Tells each destination of an alert once, and once more when it has cleared."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from django.db import connection

from connectors.errors import IntershotError, NeedsPersonError
from intershot.facility.model import Facility
from intershot.ledger.health import report
from intershot.ledger.models import Health
from intershot.ledger.sync import LEDGER_DOWN
from intershot.local.parts import DAEMONS
from webapp.alerts.current import Alert, current_alerts
from webapp.models import Notice

log = logging.getLogger(__name__)
SETTLE_S = 5
"""An alert is sent once it has stood this long, so that a blip wakes nobody."""
START_UP_S = 180
"""For this long the listener and the dispatcher, which start after us, may be silent."""
RETRY_S = 30
_LOOK_S = 1
_LEDGER = "ledger"


def keep_notifying(facility: Facility) -> None:
    notifier = Notifier(facility, time.monotonic())
    while True:
        try:
            notifier.look(time.monotonic())
        except Exception:
            log.exception("alerts were not sent")
        connection.close()
        time.sleep(_LOOK_S)


class Notifier:
    def __init__(self, facility: Facility, now_s: float) -> None:
        self._facility = facility
        self._started_s = now_s
        self._first_seen_s: dict[tuple[str, str], float] = {}
        self._retry_at_s: dict[str, float] = {}
        self._ledger_down_s: float | None = None
        self._told_of_ledger: set[str] = set()

    def look(self, now_s: float) -> None:
        try:
            alerts = current_alerts(self._facility)
        except LEDGER_DOWN:
            self._ledger_is_down(now_s)
            return
        self._ledger_down_s = None
        self._first_seen_s = {_key(a): self._first_seen_s.get(_key(a), now_s) for a in alerts}
        due = [alert for alert in alerts if self._is_due(alert, now_s)]
        for destination in self._due_destinations(now_s):
            part = f"alerts {destination}"
            try:
                self._bring_up_to_date(
                    destination, [a for a in due if a.part != part], {a.part for a in alerts}
                )
            except IntershotError as fault:
                self._retry_at_s[destination] = now_s + RETRY_S
                report(part, fault)
            else:
                if Health.objects.filter(part=part).exclude(cause="").exists():
                    report(part)

    def _is_due(self, alert: Alert, now_s: float) -> bool:
        is_starting = alert.part in DAEMONS and now_s < self._started_s + START_UP_S
        return not is_starting and now_s >= self._first_seen_s[_key(alert)] + SETTLE_S

    def _due_destinations(self, now_s: float) -> list[str]:
        return [name for name in self._facility.web.alerts if now_s >= self._retry_at_s.get(name, now_s)]

    def _bring_up_to_date(self, destination: str, due: Sequence[Alert], unwell: set[str]) -> None:
        if destination in self._told_of_ledger:
            self._send_cleared(destination, _LEDGER)
            self._told_of_ledger.remove(destination)
        notices = Notice.objects.filter(destination=destination)
        told = set(notices.values_list("part", "cause"))
        for alert in due:
            if _key(alert) not in told:
                page = f"/runs/{alert.run}" if alert.run else "/"
                body = f"{alert.cause}\n\n{alert.remedy}\n\n{self._facility.web.base_url}{page}"
                self._send(destination, NotifyType.FAILURE, alert.part, body)
                Notice.objects.create(destination=destination, part=alert.part, cause=_key(alert)[1])
        for part in sorted({part for part, _ in told} - unwell):
            self._send_cleared(destination, part)
            notices.filter(part=part).delete()

    def _ledger_is_down(self, now_s: float) -> None:
        """The one alert whose notice cannot be kept in the ledger."""
        self._ledger_down_s = now_s if self._ledger_down_s is None else self._ledger_down_s
        if now_s < self._ledger_down_s + SETTLE_S:
            return
        for destination in set(self._due_destinations(now_s)) - self._told_of_ledger:
            self._retry_at_s[destination] = now_s + RETRY_S
            with suppress(IntershotError):
                body = "The ledger's database is out of reach, so nothing is analysed.\n\nCheck PostgreSQL."
                self._send(destination, NotifyType.FAILURE, _LEDGER, body)
                self._told_of_ledger.add(destination)
                del self._retry_at_s[destination]

    def _send_cleared(self, destination: str, part: str) -> None:
        self._send(
            destination, NotifyType.SUCCESS, f"{part} is well again", f"The alert on {part} has cleared."
        )

    def _send(self, destination: str, kind: NotifyType, title: str, body: str) -> None:
        # With no image addresses, a message makes its reader fetch nothing from outside.
        sender = Apprise(asset=AppriseAsset(app_id="Intershot", image_url_mask="", image_url_logo=""))
        remedy = f"Check the Apprise URL in web.alerts.{destination}, and the service that it names."
        if not sender.add(self._facility.web.alerts[destination].read()):
            raise NeedsPersonError(f"Apprise does not understand the URL of {destination}", remedy)
        title = f"Intershot at {self._facility.name}: {title}"
        if not sender.notify(body=body, title=title, notify_type=kind, body_format=NotifyFormat.TEXT):
            raise NeedsPersonError(f"Alerts cannot be sent to {destination}", remedy)


def _key(alert: Alert) -> tuple[str, str]:
    """A cause is still the same when only its numbers differ: another shot, a longer wait."""
    return alert.part, re.sub(r"\d+", "#", alert.cause.partition("\n")[0])
