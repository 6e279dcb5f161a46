"""A demo of its own, since these tests add analyses to it, stop one of its sites, and stop it."""

import os
import signal

import psutil
import pytest
import tomli_w

from intershot.local.process import kill_at_once
from intershot.simulator.tokamak.machine import Tokamak
from tests.demo import eventually, running_demo
from tests.end_to_end.test_run_day import assert_stored_energy, run_now
from tests.facilities import merged

SLOW = {
    "code": "command",
    "tree": "SLOW",
    "sites": ["cluster", "backup"],
    "failover_s": 2,
    "enabled": False,
    "needs": {"all_of": ["magnetics"]},
    "setup": {
        "command": ["sh", "slow.sh"],
        "files": {
            "slow.sh": """case $PWD in */cluster/*) sleep 200;; esac; echo '{"answer": 42}' > outputs.json"""
        },
        "nodes": {":ANSWER": {"variable": "answer"}},
    },
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    home = tmp_path_factory.mktemp("edited demo")
    transp = Tokamak().analyses(home / "machine")["transp"]
    transp = merged(
        transp, {"sites": ["backup"], "setup": {"back_end": "mdsplus"}, "settings": {"windows": 2}}
    )
    tables = {"name": Tokamak.name, "simulated": True, "analyses": {"transp": transp, "slow": SLOW}}
    (home / "facility.toml").write_text(tomli_w.dumps(tables))
    with running_demo(home, "--shots", 0) as running:
        running.shot = running.fire()
        running.ended(running.shot, "transp")
        yield running


def child(demo, word):
    children = [
        each for each in psutil.process_iter(["ppid", "cmdline"]) if each.info["ppid"] == demo.process.pid
    ]
    [found] = [each for each in children if word in " ".join(each.info["cmdline"] or ())]
    return found


def test_transp_can_read_its_inputs_from_mdsplus_in_windows(edited):
    run = edited.ended(edited.shot, "transp")
    assert_stored_energy(edited, run)
    with edited.tree("TRANSP", run["pulse"]) as tree:
        assert tree.get("\\TOP.INPUTS:CUR").data().size > 1


def test_stopping_the_first_site_in_mid_run_gives_one_result_from_the_second(edited):
    edited.intershot("run", edited.shot, "-a", "slow")
    eventually(lambda: run_now(edited, edited.shot, "slow")["stage"] == "compute")
    os.kill(child(edited, "intershot.dispatcher").pid, signal.SIGKILL)  # It is started again, none the worse.
    sshd = child(edited, "cluster/sshd")
    kill_at_once([sshd, *sshd.children(recursive=True)])
    run = edited.ended(edited.shot, "slow")
    assert (run["state"], run["site"], run["pulse"]) == ("succeeded", "backup", edited.shot)
    assert len(edited.intershot("status", edited.shot, "-a", "slow")["runs"]) == 1
    faults = [each for each in edited.intershot("doctor", status=1)["findings"] if not each["ok"]]
    # The circuit's far end is that sshd too, until the circuit is given back.
    assert {fault["subject"] for fault in faults} - {"circuit esnet"} == {"site cluster: login"}


def test_sigterm_leaves_no_process(edited):
    processes = psutil.Process(edited.process.pid).children(recursive=True)
    edited.stop()
    assert edited.process.returncode == 0
    assert [each for each in processes if each.is_running()] == []
