"""The faults of NERSC's API, through the real SDK against the double, in front of a real Slurm."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from connectors.errors import NeedsPersonError, TransientError
from connectors.sfapi.session import Session, sfapi_client
from connectors.sfapi.shell import ApiShell
from intershot.sites.job import Running
from tests.demo import eventually
from tests.intershot.sites.rigs import DAY_END, executable, job_of, outcome, piece, until_exists

COMMAND = "POST /utilities/command"


@pytest.fixture
def rig(rig_of, monkeypatch):
    """A site with no SSH at all."""
    monkeypatch.setattr("connectors.sfapi.session._PAUSES_S", (0, 0))
    return rig_of("globus_transfer", "sfapi_launcher")


@pytest.fixture
def job(rig):
    job = job_of(piece("p", f"echo ran >> {rig.path('runs')}"))
    rig.site.ship(job)
    return job


@pytest.fixture
def ids_in_slurm(nersc, site_slurm):
    def ids(name):
        nersc.finish_tasks()
        return site_slurm.command("squeue", "-h", "--states=all", f"--name={name}", "-o", "%i").split()

    return ids


def faults(site):
    return {finding.subject: finding.detail for finding in site.check(DAY_END) if not finding.ok}


def test_the_sdks_own_way_to_submit_has_the_faults_that_we_avoid(nersc, ids_in_slurm):
    nersc.fail("POST /compute/jobs", 504, takes_effect=True)
    nersc.listing_lag_s = 60
    addresses = {"api_base_url": nersc.url, "token_url": nersc.launcher["token_url"]}
    with sfapi_client.Client(*nersc.credentials.read_text().split("\n", 1), **addresses) as client:
        machine = client.compute("perlmutter")
        job = machine.submit_job("#!/bin/sh\n#SBATCH --job-name=posted-twice\ntrue\n")
        assert len(ids_in_slurm("posted-twice")) == 2
        with pytest.raises(sfapi_client.exceptions.SfApiError, match="not found"):
            machine.job(job.jobid)
        nersc.listing_lag_s = 0
        assert machine.jobs(jobids=[job.jobid])
        nersc.outage = "Maintenance"
        assert machine.jobs(jobids=[job.jobid]) == []


@pytest.mark.parametrize("status", [504, None])
def test_a_launch_that_is_posted_again_makes_one_job(rig, nersc, job, ids_in_slurm, status):
    nersc.fail(COMMAND, status, times=2, takes_effect=True)
    assert [rig.site.launch(job)] == ids_in_slurm(job.name)


@pytest.mark.parametrize("loss", ["posts", "polls", "result", "time"])
def test_a_launch_that_gets_no_answer_is_found_after_a_restart(rig, nersc, job, ids_in_slurm, loss):
    site = rig.site
    if loss == "posts":
        nersc.fail(COMMAND, 504, times=3, takes_effect=True)
    elif loss == "polls":
        nersc.fail("GET /tasks", 503, times=3)
    elif loss == "result":
        nersc.lost_results = 1
    else:
        site, nersc.delay_s = rig.another(launcher=nersc.launcher | {"command_limit_s": 0.1}), 2
    with pytest.raises(TransientError):
        site.launch(job)
    nersc.delay_s = 0
    assert [rig.another().launch(job)] == ids_in_slurm(job.name)
    assert outcome(rig.another().follow(job))[1]["p"].exit_status == 0
    assert rig.path("runs").read_text() == "ran\n"


def test_a_launch_that_runs_only_after_its_cancellation_makes_no_job(rig, nersc, job, ids_in_slurm):
    nersc.delay_s = 3
    with pytest.raises(TransientError, match="no result"):
        rig.another(launcher=nersc.launcher | {"command_limit_s": 0.1}).launch(job)
    nersc.delay_s = 0
    rig.site.cancel(job.name)
    assert ids_in_slurm(job.name) == []


def test_failed_and_empty_status_queries_never_count_as_finished(rig, nersc):
    job = job_of(piece("p", f"{until_exists(rig.path('go'))}; echo whole > out", [["out"]]))
    rig.start(job)
    silent = rig.path("bin") / "squeue"
    executable(silent, f"touch {rig.path('asked')}")
    launcher = nersc.launcher | {"poll_s": 0.1, "environment": {"PATH": f"{silent.parent}:/usr/bin:/bin"}}
    nersc.lost_results = 2
    nersc.fail(COMMAND, 500, times=4)
    news = rig.another(launcher=launcher).follow(job)
    eventually(lambda: next(news) and rig.path("asked").exists())
    next(news)
    silent.unlink()
    assert any(isinstance(item, Running) for item in news)
    rig.path("go").touch()
    assert outcome(news)[0] == {("p", "out"): b"whole\n"}


def test_a_job_starts_in_a_pilot(rig_of, nersc):
    rig = rig_of("globus_transfer", launcher=nersc.launcher | {"pilots": True, "poll_s": 1}, pilot="pilot")
    job = job_of(piece("p", "echo $SLURM_JOB_ID > out", [["out"]]))
    assert rig.run(job)[0]["p", "out"].decode().strip() == rig.site.pilot("pilot").job_id


def test_a_job_that_slurm_refuses_needs_a_person(rig, nersc, job):
    with pytest.raises(NeedsPersonError, match="partition"):
        rig.another(launcher=nersc.launcher | {"partition": "none"}).launch(job)


def test_an_outage_is_reported_in_nerscs_words(rig, nersc, job):
    nersc.outage = "Scheduled Maintenance"
    assert rig.site.outage() == "NERSC says that perlmutter is unavailable: Scheduled Maintenance"
    with pytest.raises(TransientError, match="Scheduled Maintenance"):
        rig.site.launch(job)
    assert "Scheduled Maintenance" in faults(rig.site)["outages"]


def test_the_check_covers_engine_disk_and_scheduler_without_ssh(rig, nersc):
    engines = {"efit": {"name": "EFIT", "command": ["absent"]}, "other": {"name": "sh", "command": ["sh"]}}
    site = rig.another(engines=engines, launcher=nersc.launcher | {"partition": "none"})
    assert site.config.ssh is None
    found = {finding.subject: finding.ok for finding in site.check(DAY_END)}
    sound = {"login", "disk", "clock", "engine other", "transfer", "credentials"}
    assert found == dict.fromkeys(sound, True) | {"engine efit": False, "scheduler": False}


def test_the_check_warns_only_of_planned_outages_that_are_near(rig, nersc):
    def planned(description, in_h, status="Planned"):
        start, end = (datetime.now(UTC) + timedelta(hours=in_h + lasts_h) for lasts_h in (0, 8))
        times = {"start_at": start.isoformat(), "end_at": end.isoformat()}
        return {"name": "perlmutter", "description": description, "status": status, **times}

    nersc.planned_outages = [planned("past", -9), planned("far", 99), planned("off", 1, "Cancelled")]
    assert faults(rig.site) == {}
    [far] = [each for each in rig.site.check(DAY_END + timedelta(days=5)) if each.subject == "outages"]
    assert far.detail.endswith(": far")
    nersc.planned_outages.append(planned("near", 2))
    assert faults(rig.site)["outages"].endswith(": near")


def test_an_expired_client_needs_a_person_and_a_new_one_needs_no_restart(rig, nersc):
    assert rig.site.credentials_expire() == nersc.expiries[nersc.client_id]
    nersc.tokens.clear()
    assert rig.site.credentials_expire() == nersc.expiries[nersc.client_id]
    nersc.tokens.clear()
    nersc.expiries[nersc.client_id] = datetime.now(UTC)
    with pytest.raises(NeedsPersonError, match=r"invalid_client.*Make a new client"):
        rig.site.cancel("job")
    assert list(faults(rig.site)) == ["login"]
    nersc.renew_client()
    assert rig.site.credentials_expire() == nersc.expiries[nersc.client_id]


def test_a_token_is_renewed_before_it_runs_out(rig, nersc):
    nersc.token_life_s = 30
    rig.site.credentials_expire()
    assert len(nersc.tokens) > 1


def test_a_token_server_that_is_down_is_no_expired_client(rig, nersc):
    nersc.fail("POST /token", 503, times=3)
    with pytest.raises(TransientError, match="503"):
        rig.site.connect()


def test_credentials_may_be_saved_by_any_editor(rig, nersc):
    client_id, key = nersc.credentials.read_text().split("\n", 1)
    nersc.credentials.write_text(f"\n {client_id} \n\n{key}\n", encoding="utf-8-sig", newline="\r\n")
    assert rig.site.credentials_expire() == nersc.expiries[client_id]


@pytest.mark.parametrize("kept", [slice(0, 13), slice(14, None), slice(0, 500)])
def test_incomplete_credentials_are_named_without_being_shown(rig, nersc, kept):
    nersc.credentials.write_text(nersc.credentials.read_text()[kept])
    with pytest.raises(NeedsPersonError, match=r"^The Superfacility API's credentials cannot be read\. Put"):
        rig.site.connect()


def test_the_shell_carries_any_bytes_and_the_exit_status(rig):
    with closing(Session(rig.site.config.launcher)) as session:

        @settings(max_examples=10, suppress_health_check=list(HealthCheck))
        @given(st.binary() | st.just(b"intershot-end 0\n" * 999), st.integers(0, 255))
        def carries(content, status):
            done = ApiShell(session, 60).run(f"cat; echo \"it's\" '$x' >&2; exit {status}", content)
            assert (done.exit_status, done.stdout, done.stderr) == (status, content, "it's $x")

        carries()
