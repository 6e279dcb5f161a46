import json

import pytest
from django.db import OperationalError

from connectors.errors import NeedsPersonError, TransientError
from intershot.ledger.health import report
from intershot.ledger.models import Run
from tests.ledgers import finish, hear, run_of, started
from tests.webapp.callers import all_well
from tests.webapp.provider import Quiet, serving
from webapp.alerts import notifier
from webapp.alerts.current import current_alerts
from webapp.alerts.notifier import RETRY_S, SETTLE_S, START_UP_S, Notifier

# PGPy, which Apprise imports if it is installed, still imports imghdr.
pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated:DeprecationWarning")
EXPIRED = NeedsPersonError("The key has expired", "Renew it.")


class Webhook(Quiet):
    def do_POST(self):
        message = json.loads(self.body())
        if self.server.status == 200:
            self.server.messages.append(message)
        self.answer(self.server.status)


class Alerting:
    def __init__(self, facility, hook):
        self.facility, self.hook, self.now_s = facility, hook, 0
        self.restart()

    def restart(self):
        self.notifier = Notifier(self.facility, self.now_s)

    def after(self, seconds=SETTLE_S):
        """The messages that come in that time."""
        self.notifier.look(self.now_s)
        self.now_s += seconds
        self.notifier.look(self.now_s)
        messages, self.hook.messages = self.hook.messages, []
        return messages


@pytest.fixture
def alerting(db, tmp_path):
    with serving(Webhook) as hook:
        hook.status, hook.messages = 200, []
        (tmp_path / "hook").write_text(hook.url.replace("http", "json"))
        yield Alerting(started(tmp_path, {"web": {"alerts": {"ops": {"file": "hook"}}}}), hook)


def test_an_alert_is_sent_once_with_its_remedy_and_once_when_it_clears(alerting):
    all_well()
    report("site near", EXPIRED)
    [message] = alerting.after()
    assert message["title"] == "Intershot at TEST: site near"
    assert message["message"].startswith("The key has expired\n\nRenew it.")
    alerting.restart()
    assert alerting.after(60) == []
    report("site near")
    assert [message["type"] for message in alerting.after()] == ["success"]


def test_a_blip_and_a_slow_start_wake_nobody(alerting):
    report("airflow", TransientError("No answer"))
    assert alerting.after(SETTLE_S - 1) == []
    report("airflow")
    assert alerting.after(60) == []
    assert len(alerting.after(START_UP_S)) == 2


def test_parts_with_one_cause_give_one_alert(alerting):
    all_well()
    for part in ("mdsplus main", "events main"):
        report(part, TransientError("MDSplus refuses"))
    assert len(alerting.after()) == 1


def test_failed_runs_give_one_alert_until_there_is_a_result(alerting):
    all_well()
    facility, messages = alerting.facility, []
    for shot in (1, 2):
        hear(facility, shot, "pulse")
        finish(run_of(shot), Run.State.FAILED, f"No data in {shot}.")
        finish(run_of(shot, "second"), Run.State.FAILED, "It needs first.", went_without=["first"])
        messages += alerting.after()
    assert [message["title"] for message in messages] == ["Intershot at TEST: runs of first"]
    assert [alert.run for alert in current_alerts(facility)] == [run_of(2).id]
    hear(facility, 3, "pulse")
    finish(run_of(3))
    assert current_alerts(facility) == []


def test_a_destination_that_is_down_shows_as_an_alert_and_is_told_later(alerting):
    all_well()
    alerting.hook.status = 500
    report("site near", EXPIRED)
    assert alerting.after() == []
    assert [alert.part for alert in current_alerts(alerting.facility)] == ["site near", "alerts ops"]
    alerting.hook.status = 200
    assert len(alerting.after(RETRY_S)) == 1
    assert [alert.part for alert in current_alerts(alerting.facility)] == ["site near"]


def test_a_lost_ledger_is_told_of_too(alerting, monkeypatch):
    def down(_):
        raise OperationalError

    all_well()
    with monkeypatch.context() as patched:
        patched.setattr(notifier, "current_alerts", down)
        assert [message["title"] for message in alerting.after()] == ["Intershot at TEST: ledger"]
        assert alerting.after(60) == []
    assert [message["type"] for message in alerting.after()] == ["success"]
