"""The upkeep of a site, against a real sshd and a real Slurm."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from connectors.errors import TransientError
from intershot.dispatcher.leases import tend_pilot
from intershot.dispatcher.site_keeper import SiteKeeper
from intershot.ledger import actions
from intershot.ledger.health import report, sick_sites
from intershot.ledger.models import Attempt, Health, Lease, Run
from intershot.sites.site import Site
from tests.demo import eventually
from tests.ledgers import hear, run_of

ONLY_FIRST = {"analyses": {"second": None}}


def with_slurm(slurm, **launcher):
    return {"sites": {"near": {"launcher": slurm.launcher | {"poll_s": 1} | launcher}}}


@pytest.fixture
def near(world, request):
    """Sets the world up, and gives the first site."""

    def set_up(*changes):
        site = Site(world.set_up(ONLY_FIRST, *changes).sites["near"])
        request.addfinalizer(site.close)
        request.addfinalizer(SiteKeeper(world.facility, "near", site).give_back_idle_pilots)
        request.addfinalizer(lambda: Attempt.objects.update(state="cancelled"))
        return site

    return set_up


def tended(world, site, state):
    """Tend the pilots until the newest is in that state."""

    def newest():
        for lease in Lease.objects.exclude(state="ended"):
            tend_pilot(world.facility, site, lease)
        return Lease.objects.filter(id=Lease.objects.latest("id").id, state=state).first()

    return eventually(newest)


def armed(world, site, shot):
    hear(world.facility, shot, "armed")
    world.perform(world.attempt(shot), "warm_site")
    return tended(world, site, "running")


def a_while_passes():
    Health.objects.update(seen_at=F("seen_at") - timedelta(minutes=10))


def test_runs_share_a_pilot_which_is_accounted_for_and_given_back_when_idle(world, near, site_slurm):
    site = near(with_slurm(site_slurm, pilots=True))
    pilot = armed(world, site, 1)
    for shot in (1, 2):
        world.fire(shot, 1, 2)
        assert world.complete(shot).publisher.job_id.startswith(f"{pilot.job_id}.")
    assert tended(world, site, "running") == pilot
    Lease.objects.update(wanted_at=timezone.now() - timedelta(hours=1))
    ended = tended(world, site, "ended")
    assert (ended, ended.nodes) == (pilot, 1)
    assert (
        ended.held_s >= ended.used_s == pytest.approx(sum(run.shares["compute"] for run in Run.objects.all()))
    )
    eventually(lambda: not site_slurm.command("squeue", "-h", "-n", pilot.name))


def test_a_pilot_is_renewed_before_its_wall_time_ends(world, near, site_slurm, monkeypatch):
    site = near(with_slurm(site_slurm, pilots=True))
    old, look = armed(world, site, 1), site.pilot
    aged = {"seconds_held": 7000, "seconds_left": 200}
    monkeypatch.setattr(
        site, "pilot", lambda name: replace(look(name), **aged) if name == old.name else look(name)
    )
    new = tended(world, site, "running")
    tended(world, site, "running")
    assert (new != old, Lease.objects.get(id=old.id).state) == (True, "ended")


def test_a_pilot_that_has_died_strands_no_run(world, near, site_slurm):
    site = near(with_slurm(site_slurm, pilots=True))
    pilot = armed(world, site, 1)
    site_slurm.command("scancel", pilot.job_id)
    eventually(lambda: not site_slurm.command("squeue", "-h", "-n", pilot.name))
    world.fire(1, 1)
    run = world.complete(1)
    assert run.state == "succeeded"
    assert "." not in run.publisher.job_id


def test_a_job_that_stays_queued_moves_on_and_its_site_is_avoided_until_it_runs_one(world, near, site_slurm):
    stuck = with_slurm(site_slurm, options=["--hold"])
    site = near(stuck, {"sites": {"near": {"queue_limit_s": 1}}})
    world.fire(1, 1)
    assert "stayed in near's queue" in world.complete(1).reason
    assert world.complete(1).publisher.site == "far"
    eventually(lambda: not site_slurm.command("squeue", "-h", "-n", run_of(1).attempts.first().job_name))
    a_while_passes()
    SiteKeeper(world.facility, "near", site).tick()
    assert list(sick_sites()) == ["near"]
    assert world.remote_folders() == []


def test_a_sick_site_that_runs_a_job_is_well_again(world, near):
    site = near()
    report("site near", TransientError("down"))
    keeper = SiteKeeper(world.facility, "near", site)
    keeper.tick()
    assert list(sick_sites()) == ["near"]
    a_while_passes()
    keeper.tick()
    assert (sick_sites(), world.remote_folders()) == ({}, [])


def test_an_unknown_host_key_is_an_alert_before_any_shot(world, near):
    (world.folder / "known_hosts").touch()
    site = near({"sites": {"near": {"ssh": {"known_hosts": "known_hosts"}}}})
    SiteKeeper(world.facility, "near", site).tick()
    assert "known_hosts" in sick_sites()["near"].remedy


def test_what_an_attempt_left_is_reaped_when_its_dag_run_did_not(world, near):
    site = near({"analyses": {"first": {"setup": {"before": "sleep 200"}}}})
    world.fire(1, 1)
    world.perform(world.attempt(1), "stage_in")
    actions.cancel(run_of(1), "me")
    Attempt.objects.update(ended_at=timezone.now() - timedelta(minutes=1))
    assert world.remote_folders()
    SiteKeeper(world.facility, "near", site).tick()
    assert (world.remote_folders(), Attempt.objects.get().cleaned) == ([], True)
