"""Shots through the whole product: events, Airflow, SSH, Slurm if installed, the engines and MDSplus."""

import httpx
import numpy as np
import pytest

from intershot.dispatcher.airflow import airflow_password
from intershot.local.slurm import LocalSlurm
from tests.demo import eventually
from tests.needs import lacking


@pytest.fixture(scope="module")
def shot(demo):
    number = demo.fire()
    demo.ended(number, "transp")
    return number


@pytest.fixture
def airflow(demo):
    with httpx.Client(base_url=demo.facility.airflow.base_url, timeout=60) as client:
        login = {"username": demo.facility.airflow.user, "password": airflow_password(demo.facility)}
        client.headers["Authorization"] = (
            f"Bearer {client.post('/auth/token', json=login).json()['access_token']}"
        )
        yield client


def run_now(demo, shot, analysis="efit01"):
    return next(iter(demo.intershot("status", shot, "-a", analysis)["runs"]), {})


def test_plain_mdsthin_reads_an_equilibrium_that_matches_the_known_one(demo, shot):
    run = demo.ended(shot)
    assert (run["state"], run["engine"], run["tree"], run["pulse"]) == (
        "succeeded",
        "intershot-equilibrium",
        "EFIT01",
        shot,
    )
    with demo.tree("EFIT01", shot) as tree:
        time_ms = tree.get("dim_of(\\EFIT01::TOP.RESULTS.GEQDSK:RMAXIS)").data()
        axis_m = tree.get("\\EFIT01::TOP.RESULTS.GEQDSK:RMAXIS").data()
        q95 = tree.get("\\EFIT_A_EQDSK:Q95").data()
        assert tree.get("\\EFIT_G_EQDSK:PSIRZ").data().shape == (len(time_ms), 65, 65)
    known = demo.tokamak.truth(shot).at(time_ms / 1e3)
    assert len(time_ms) >= 100
    assert np.median(abs(axis_m - known.axis_r_m)) < 0.003
    assert np.median(abs(q95 / known.q95 - 1)) < 0.01


def test_transp_follows_with_the_known_stored_energy(demo, shot):
    assert_stored_energy(demo, demo.ended(shot, "transp"))


def assert_stored_energy(demo, run):
    assert (run["state"], run["engine"]) == ("succeeded", "intershot-powerbalance")
    with demo.tree("INTERSHOT", run["shot"]) as index:
        assert index.get(run["analysis"]).data() == run["pulse"]
    with demo.tree("TRANSP", run["pulse"]) as tree:
        energy_j = (tree.get("\\UTHRM").data() * tree.get("\\DVOL").data()).sum(axis=1)
        known = demo.tokamak.truth(run["shot"]).at(tree.get("dim_of(\\UTHRM, 1)").data())
    assert np.median(abs(energy_j / known.thermal_energy_j - 1)) < 0.03


def test_the_stages_add_up_and_nothing_is_left_on_the_site(demo, shot):
    run = demo.ended(shot)
    assert sum(run["stages"].values()) == pytest.approx(run["turnaround_s"])
    assert run["overhead_s"] == pytest.approx(run["turnaround_s"] - run["stages"]["compute"])
    assert run["latency_s"] > run["stages"]["compute"] > 0
    eventually(lambda: not list(demo.home.glob(f"*/runs/*-{shot}-*")))


def test_a_shot_that_is_armed_in_time_runs_in_the_pilot(demo, shot):
    if not LocalSlurm.available():
        lacking("Slurm")
    assert "." in demo.ended(shot, "transp")["job_id"]  # A step's id, not a batch job's.


def test_a_past_shot_is_run_again_with_other_settings_into_a_new_pulse(demo, shot, tmp_path):
    (tmp_path / "few.toml").write_text("times_ms = [1000, 1500.25]")
    [run] = demo.intershot(
        "run", f"{shot}-{shot + 5}", "-a", "efit01", "--settings", tmp_path / "few.toml", "--wait"
    )["runs"]
    assert run["pulse"] >= demo.facility.mdsplus.pulse_range[0]
    with demo.tree("EFIT01", run["pulse"]) as tree:
        assert tree.get("\\EFIT_G_EQDSK:GTIME").data().tolist() == [1000, 1500.25]
    assert "has no shot 5" in demo.intershot("run", 5, status=1)


def test_a_shot_without_plasma_is_skipped_with_its_reason(demo):
    shot = demo.fire("no_plasma")
    runs = [demo.ended(shot, analysis) for analysis in ("efit01", "transp")]
    assert [run["state"] for run in runs] == ["skipped", "skipped"]
    assert all("plasma" in run["reason"] for run in runs)


def test_an_operator_pauses_cancels_and_retries(demo):
    assert demo.intershot("pause") == {"paused": ["efit01", "transp"]}
    try:
        shot = demo.fire("dead_probe")
        eventually(lambda: run_now(demo, shot).get("reason") == "The analysis is paused.")
        assert [run["state"] for run in demo.intershot("cancel", shot)["runs"]] == ["cancelled"] * 2
    finally:
        demo.intershot("resume")
    demo.intershot("retry", shot)
    eventually(lambda: demo.ended(shot, "transp")["state"] == "succeeded")
    assert list(demo.ended(shot)["quality"]["dropped_channels"]) == ["BP07"]


def test_a_dag_run_that_dies_or_is_forgotten_is_replaced(demo, airflow):
    shot = demo.next_shot()

    def running(analysis):
        runs = airflow.get(f"/api/v2/dags/intershot_{analysis}/dagRuns", params={"state": "running"}).json()
        return [
            f"/api/v2/dags/intershot_{analysis}/dagRuns/{run['dag_run_id']}"
            for run in runs["dag_runs"]
            if str(shot) in run["dag_run_id"]
        ]

    with demo.control() as control:
        control.arm(shot)
        [dead], [forgotten] = (eventually(lambda name=name: running(name)) for name in ("efit01", "transp"))
        for address in (dead, forgotten):
            airflow.patch(address, json={"state": "failed"}).raise_for_status()
        eventually(lambda: airflow.delete(forgotten).is_success)  # Refused while a task is still running.
        control.fire(shot, demo.tokamak.data(shot))
    assert [demo.ended(shot, name)["state"] for name in ("efit01", "transp")] == ["succeeded"] * 2


def test_the_doctor_passes_a_sound_facility_and_notices_a_paused_dag(demo, shot, airflow):
    subjects = {finding["subject"] for finding in demo.intershot("doctor", "--shot", shot)["findings"]}
    assert {
        "database",
        "airflow",
        "events",
        "signals of transp",
        "tree EFIT01",
        "site backup: login",
    } <= subjects
    airflow.patch("/api/v2/dags/intershot_transp", json={"is_paused": True}).raise_for_status()
    try:
        [alert] = eventually(lambda: demo.intershot("status")["alerts"])
        assert alert["cause"] == "intershot_transp is paused in Airflow"
    finally:
        airflow.patch("/api/v2/dags/intershot_transp", json={"is_paused": False}).raise_for_status()
    eventually(lambda: not demo.intershot("status")["alerts"])
