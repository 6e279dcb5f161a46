from unittest.mock import Mock

import pytest
from django.db import OperationalError

from intershot.ledger.models import Run
from intershot.ledger.summaries import with_details
from intershot.simulator import demo
from tests.ledgers import finish, hear, run_of, started


@pytest.mark.django_db(transaction=True)
def test_a_run_that_ends_as_the_ledger_falters_is_told_once(tmp_path, monkeypatch):
    facility, told = started(tmp_path), []
    shown = demo.Demo(Mock(facility=facility), Mock(), told.append)
    hear(facility, 7, "armed")
    finish(run_of(7), Run.State.FAILED, "It broke.")
    monkeypatch.setattr(demo, "with_details", Mock(side_effect=OperationalError))
    shown.idle(0)
    monkeypatch.setattr(demo, "with_details", with_details)
    shown.idle(0)
    shown.idle(0)
    assert [run.analysis for run in told].count("first") == 1
    assert shown.any_failed
