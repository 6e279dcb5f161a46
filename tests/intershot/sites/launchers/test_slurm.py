"""A real Slurm, with scripts in front of its commands for the faults that it cannot be made to show."""

import os
import shutil
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pytest

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from intershot.local.process import lives
from intershot.sites.job import JobLostError, Queued, Running
from tests.demo import eventually
from tests.intershot.sites.rigs import DAY_END, executable, job_of, outcome, piece

TIMED_OUT = "echo 'error: Socket timed out on send/recv operation' >&2"


@pytest.fixture
def slurm_rig(rig_of, slurm_launcher, tmp_path):
    def make(transfer="ssh_transfer", pilot=None, **changes):
        table = slurm_launcher["launcher"]
        environment = table["environment"] | {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
        launcher = table | {"environment": environment, "pilots": True} | changes
        return rig_of("slurm_launcher", transfer, launcher=launcher, pilot=pilot)

    return make


@pytest.fixture
def fake(tmp_path):
    def put(command, script='real "$@"'):
        executable(tmp_path / "bin" / command, f'real() {{ {shutil.which(command)} "$@"; }}\n{script}')

    return put


@pytest.fixture
def ids_of(site_slurm):
    return lambda name: site_slurm.command(
        "squeue", "-h", "--states=all", f"--name={name}", "-o", "%i"
    ).split()


def test_an_sbatch_that_timed_out_after_submitting_makes_no_second_job(slurm_rig, fake, ids_of):
    rig, job = slurm_rig(options=["--hold"], settle_s=0.1), job_of(piece("p", "true"))
    fake("sbatch", f'real "$@" > /dev/null; {TIMED_OUT}; exit 1')
    for squeue in (f"{TIMED_OUT}; exit 1", f"echo JOBID WORK_DIR; {TIMED_OUT}", "exit 0"):
        fake("squeue", squeue)
        with pytest.raises(TransientError):
            rig.start(job)
    fake("squeue")
    assert [rig.another().launch(job)] == ids_of(job.name)


def test_an_sbatch_that_timed_out_before_submitting_is_repeated_after_a_wait(slurm_rig, fake, ids_of):
    rig, job = slurm_rig(options=["--hold"], settle_s=3), job_of(piece("p", "true"))
    fake("sbatch", f"{TIMED_OUT}; exit 1")
    began = time.monotonic()
    with pytest.raises(TransientError, match="may yet queue"):
        rig.start(job)
    fake("sbatch")

    def launched():
        with suppress(TransientError):
            return rig.site.launch(job)

    eventually(launched)
    assert time.monotonic() - began >= 2
    assert [launched()] == ids_of(job.name)


def test_a_job_in_doubt_is_found_and_cancelled(slurm_rig, fake, site_slurm):
    rig, job = slurm_rig(options=["--hold"]), job_of(piece("p", "true"))
    fake("sbatch", f'real "$@" > /dev/null; {TIMED_OUT}; exit 1')
    fake("squeue", "exit 1")
    with pytest.raises(TransientError):
        rig.start(job)
    fake("squeue")
    rig.site.cancel(job.name)
    assert site_slurm.command("squeue", "-h", "--states=all", f"--name={job.name}", "-o", "%T") == "CANCELLED"


def test_a_refusal_names_its_cause_and_does_not_bar_a_corrected_launch(slurm_rig):
    rig, job = slurm_rig(partition="nowhere"), job_of(piece("p", "true"))
    with pytest.raises(NeedsPersonError, match="nvalid partition"):
        rig.start(job)
    with pytest.raises(PermanentError, match="no pilot"):
        rig.site.request_pilot("refused")
    assert [finding.subject for finding in rig.site.check(DAY_END) if not finding.ok] == [
        "scheduler",
        "pilots",
    ]
    assert list(slurm_rig().run(job)[1]) == ["p"]


@pytest.mark.parametrize("transfer", ["ssh_transfer", "copy_transfer"])
def test_a_queued_job_tells_why_and_outlasts_queries_that_fail(slurm_rig, fake, site_slurm, transfer):
    rig, job = slurm_rig(transfer, options=["--hold"], poll_s=0.1), job_of(piece("p", "true"))
    job_id = rig.start(job)
    news = rig.site.follow(job)
    assert Queued("JobHeldUser") in news
    for squeue in ("exit 0", f"{TIMED_OUT}; exit 1"):
        fake("squeue", squeue)
        assert [type(item) for item in islice(news, 2)] == [Queued] * 2
    fake("squeue")
    site_slurm.command("scancel", job_id)
    with pytest.raises(JobLostError, match=f"Slurm job {job_id}: it was cancelled"):
        outcome(news)


def test_a_job_that_slurm_stops_is_lost_with_slurms_words(slurm_rig, site_slurm, ids_of):
    rig = slurm_rig()
    job, _ = rig.sleeper()
    site_slurm.command("scancel", *ids_of(job.name))
    with pytest.raises(JobLostError, match="CANCELLED AT"):
        outcome(rig.site.follow(job))


def test_a_module_that_does_not_load_is_the_cause(slurm_rig):
    rig = slurm_rig(setup='module() { echo "no module $2" >&2; return 1; }', modules=["efit/9"])
    with pytest.raises(JobLostError, match="no module efit/9"):
        rig.run(job_of(piece("p", "true")))


@pytest.mark.parametrize("pilot", [None, "pilot"])
def test_pieces_are_spread_over_the_nodes_with_the_modules_loaded(slurm_rig, pilot):
    rig = slurm_rig(pilot=pilot, nodes=2, setup='module() { export LOADED="$2"; }', modules=["efit"])
    _, endings = rig.run(job_of(*(piece(name, "echo $LOADED $SLURMD_NODENAME") for name in "ab")))
    assert {ending.log for ending in endings.values()} == {"efit node1\n", "efit node2\n"}


def test_a_pilot_is_asked_for_once_shared_and_given_back(slurm_rig, fake, ids_of, site_slurm):
    rig = slurm_rig(pilot="shared", pilot_wall_time_s=600)
    rig.another().request_pilot("shared")
    fake("squeue", f"touch {rig.path('asked')}")
    pilot = rig.site.pilot("shared")
    assert not rig.path("asked").exists()
    fake("squeue")
    assert ([pilot.job_id], pilot.nodes, pilot.seconds_held + pilot.seconds_left) == (
        ids_of("shared"),
        1,
        600,
    )

    job, process = rig.sleeper()
    other = job_of(piece("p", "true"))
    assert rig.start(other).startswith(f"{pilot.job_id}.")
    assert list(outcome(rig.site.follow(other))[1]) == ["p"]
    rig.site.cancel(other.name)
    assert lives(process)
    assert ids_of(job.name) == []

    rig.site.release_pilot("shared")
    rig.site.request_pilot("shared")
    with pytest.raises(JobLostError):
        outcome(rig.site.follow(job))
    eventually(lambda: not site_slurm.command("squeue", "-h", "--name=shared"))
    assert ids_of("shared") == [pilot.job_id]
    assert (rig.site.pilot("shared").state, rig.site.pilot("shared").seconds_left) == ("ended", 0)


def test_giving_a_pilot_back_removes_what_pilots_and_cancelled_jobs_left_weeks_ago(slurm_rig):
    rig = slurm_rig()
    root = Path(rig.table["folder"])
    old = [root / name for name in (".pilots/old", ".pilots/.cancelled/old", ".cancelled/old")]
    for path in (*old, root / ".pilots" / "recent"):
        path.mkdir(parents=True)
    for path in old:
        os.utime(path, (time.time() - 16 * 86400,) * 2)
    rig.site.release_pilot("recent")
    assert [path for path in old if path.exists()] == []
    assert (root / ".pilots" / "recent").exists()


def test_a_pilot_killed_outright_loses_its_job_and_the_next_goes_to_the_queue(slurm_rig, site_slurm, ids_of):
    rig = slurm_rig(pilot="doomed")
    job, _ = rig.sleeper()
    news = rig.site.follow(job)
    assert any(isinstance(item, Running) for item in news)
    site_slurm.command("scancel", "--signal=KILL", "--full", *ids_of("doomed"))
    with pytest.raises(JobLostError, match="pilot"):
        outcome(news)
    job = job_of(piece("p", "true"))
    assert [rig.start(job)] == ids_of(job.name)
    eventually(lambda: rig.site.pilot("doomed").state == "ended")


def test_a_late_pilot_strands_no_job_and_is_not_asked_after_in_a_tight_loop(slurm_rig, fake, ids_of):
    rig, job = slurm_rig(options=["--hold"], poll_s=300), job_of(piece("p", "true"))
    rig.site.request_pilot("late")
    fake("squeue", f'echo >> {rig.path("asked")}; real "$@"')
    assert {rig.another().pilot("late").state for _ in range(3)} == {"queued"}
    assert rig.path("asked").read_text() == "\n"
    rig.site.ship(job)
    assert [rig.site.launch(job, "late")] == ids_of(job.name)
    rig.site.release_pilot("late")


def test_a_job_takes_the_step_that_was_opened_ahead_and_the_next_opens_its_own(slurm_rig, site_slurm):
    rig = slurm_rig(pilot="warm")
    pilot_id = rig.site.pilot("warm").job_id
    eventually(lambda: f"{pilot_id}.0" in site_slurm.command("squeue", "--steps").split())
    jobs = [job_of(piece("p", "true")) for _ in range(2)]
    assert [rig.start(job) for job in jobs] == [f"{pilot_id}.0", f"{pilot_id}.1"]
    assert [list(outcome(rig.site.follow(job))[1]) for job in jobs] == [["p"], ["p"]]


def test_a_step_that_starts_after_we_gave_up_on_it_runs_nothing(slurm_rig, fake, ids_of, tmp_path):
    go, over = tmp_path / "go", tmp_path / "over"
    fake("srun", f'until [ -e {go} ]; do sleep 0.1; done; real "$@"; touch {over}')
    rig = slurm_rig(pilot="slow")
    job = job_of(piece("p", f"echo $SLURM_JOB_ID >> {rig.path('runs')}"))
    job_id = rig.start(job)
    go.touch()
    eventually(over.exists)
    outcome(rig.site.follow(job))
    assert rig.path("runs").read_text().split() == [job_id] == ids_of(job.name)
