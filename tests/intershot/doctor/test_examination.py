"""Mistakes that leave every server answering, against a real sshd and an MDSplus server."""

import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from connectors.errors import PermanentError
from intershot.doctor.examination import examine
from intershot.local.ports import free_port, is_listening
from intershot.local.process import Service
from intershot.simulator.mdsplus import stand_in
from tests.doubler import Doubler

ELSEWHERE = ("airflow", "listener", "dispatcher", "phase thomson")


def faults(world, *changes, shot=None):
    facility = world.set_up({"airflow": {"port": 1}}, *changes)
    findings = examine(facility, world.folder / "facility.toml", timezone.now() + timedelta(hours=8), shot)
    assert all(each.remedy for each in findings if not each.ok)
    return {each.subject: each.detail for each in findings if not each.ok and each.subject not in ELSEWHERE}


@pytest.fixture
def fired(world):
    world.set_up()
    world.fire(1160930033, 1, 2)
    return world


def test_yesterdays_shot_is_found_across_the_gap_in_dated_shot_numbers(fired):
    fired.control.arm(1161003001)
    assert faults(fired) == {}


def test_a_shot_that_is_not_there_is_one_fault(fired):
    assert faults(fired, shot=7) == {"signals": "The tree RAW has no shot 7"}


def test_mistakes_made_together_are_each_named(fired):
    secrets = fired.facility.home / "secrets"
    secrets.mkdir(parents=True, exist_ok=True)
    (secrets / "running-here-database.toml").write_bytes((fired.folder / "facility.toml").read_bytes())
    found = faults(
        fired,
        {"mdsplus": {"pulse_range": [10**9, 2 * 10**9]}},
        {"phases": {"magnetics": {"ready": "size(("}}},
        {"analyses": {"first": {"setup": {"signal": {"expression": "\\TOP:CURENT", "optional": True}}}}},
    )
    assert found.keys() >= {"facility file", "shot numbers", "phase magnetics", "signals of first"}
    assert "CURENT" in found["signals of first"]


def test_signals_that_the_code_cannot_use_are_a_fault(fired, monkeypatch):
    def refuse(*_):
        raise PermanentError("The snap file cannot be read.")

    monkeypatch.setattr(Doubler, "prepare", refuse)
    assert faults(fired) == {"files of first": "The snap file cannot be read."}


def test_a_server_with_one_process_for_all_is_a_fault(fired, tmp_path):
    port = free_port()
    command = [sys.executable, "-m", stand_in.__name__, tmp_path, str(port), str(free_port()), "--shared"]
    with Service("stand-in", command, tmp_path / "log") as service:
        service.wait_until(lambda: is_listening(port))
        found = faults(fired, {"mdsplus": {"servers": {"other": {"address": f"127.0.0.1:{port}"}}}})
    assert list(found) == ["mdsplus other"]
    assert "One process serves all" in found["mdsplus other"]


def test_a_shot_with_no_plasma_is_no_fault(fired):
    fired.fire(1160930034, 0, 0)
    assert faults(fired) == {}
