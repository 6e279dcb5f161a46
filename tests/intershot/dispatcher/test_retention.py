import os
from datetime import timedelta

from django.utils import timezone

from intershot.dispatcher.retention import sweep_airflow, sweep_spool
from intershot.ledger.actions import cancel, retry
from intershot.ledger.models import Health, Run
from intershot.ledger.workers import check_workers, forget_old_workers, sign_in
from intershot.local.airflow import LocalAirflow
from intershot.stages.spool import run_folder
from tests.facilities import make_facility
from tests.ledgers import run_of


def in_days(days):
    return timezone.now() + timedelta(days=days)


def collected(world, shot):
    world.fire(shot, 1)
    world.perform(world.attempt(shot), "stage_in", "follow")
    return run_of(shot)


def test_each_spool_stays_for_its_time_and_the_ledger_keeps_every_run(world):
    facility = world.set_up({"analyses": {"second": None}})
    world.fire(100, 1)
    published, unpublished = world.complete(100), collected(world, 101)
    cancel(unpublished, "me")
    still_open = collected(world, 102)
    unknown = facility.home / "spool" / "103" / "first-1-0123abcd"
    unknown.mkdir(parents=True)
    folders = [*(run_folder(facility, run) for run in (published, unpublished, still_open)), unknown]

    def kept_after(days):
        sweep_spool(facility, in_days(days))
        return [folder.parent.exists() for folder in folders]

    assert kept_after(13) == [True, True, True, True]
    assert kept_after(15) == [False, True, True, True]
    assert kept_after(91) == [False, False, True, False]
    assert Run.objects.count() == 3


def test_an_unpublished_result_can_still_be_published_after_the_usual_time(world):
    facility = world.set_up({"analyses": {"second": None}})
    run = collected(world, 100)
    cancel(run, "me")
    sweep_spool(facility, in_days(89))
    retry(run, "me")
    world.perform(run.attempts.get(), "write_back")
    assert world.read("FIRST", 100) == [2]


def test_a_retry_after_its_spool_has_expired_computes_again(world):
    facility = world.set_up({"analyses": {"second": None}})
    run = collected(world, 100)
    cancel(run, "me")
    sweep_spool(facility, in_days(91))
    retry(run, "me")
    world.perform(run.attempts.get(), "stage_in", "follow", "write_back")
    assert world.complete(100).state == "succeeded"
    assert world.read("FIRST", 100) == [2]


def test_airflow_is_cleaned_only_when_it_has_something_old(tmp_path, monkeypatch):
    facility, cuts = make_facility(tmp_path), []
    monkeypatch.setattr(LocalAirflow, "forget", lambda _, before: cuts.append(before))
    logs = facility.home / "airflow" / "logs"
    old_run, new_run = (logs / "dag_id=intershot_first" / f"run_id={name}" for name in ("old", "new"))
    old_parse = logs / "dag_processor" / "2026-01-01"
    for folder, age in ((old_run, 32), (new_run, 29), (old_parse, 32)):
        folder.mkdir(parents=True)
        os.utime(folder, (in_days(-age).timestamp(),) * 2)
    for _ in range(2):
        sweep_airflow(facility, timezone.now())
    assert [folder.exists() for folder in (old_run, new_run, old_parse)] == [False, True, False]
    assert [cut.date() for cut in cuts] == [in_days(-30).date()]


def test_a_worker_with_a_spool_of_its_own_is_a_fault_until_it_is_forgotten(db, tmp_path):
    ours, theirs = make_facility(tmp_path), make_facility(tmp_path, {"home": "elsewhere"})
    sign_in(ours, "near")
    sign_in(theirs, "far")
    assert {each.subject: each.ok for each in check_workers(ours)} == {
        "worker near": True,
        "worker far": False,
    }
    Health.objects.update(seen_at=in_days(-2))
    forget_old_workers(ours)
    assert not Health.objects.exists()
    assert not list((ours.home / "spool").glob(".workers/*"))
