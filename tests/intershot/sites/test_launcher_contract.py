"""What every launcher does."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from intershot.local.process import lives
from intershot.sites.job import JobCancelledError, JobLostError, Running
from tests.demo import eventually
from tests.intershot.sites import rigs
from tests.intershot.sites.rigs import DAY_END, LAUNCHERS, TRANSFERS, job_of, outcome, piece


@pytest.fixture(params=LAUNCHERS)
def launcher(request):
    return request.param


@pytest.fixture
def rig(rig_of, launcher):
    return rig_of("ssh_transfer", launcher)


@pytest.mark.parametrize("transfer", TRANSFERS)
def test_it_runs_pieces_side_by_side_with_any_transfer_method(rig_of, launcher, transfer):
    rig = rig_of(transfer, launcher)
    meet = f"touch {rig.path('ready')}$1; {rigs.until_exists(rig.path('ready'))}".replace(
        "ready ]", "ready$2 ]"
    )
    job = job_of(
        piece(
            "good", f'set -- 1 2; {meet}; echo "$WORD" | cat in - > out; echo fine', [["out"]], {"in": b"in "}
        ),
        piece("bad", f"set -- 2 1; {meet}; echo the cause >&2; exit 3", [["out"]]),
        environment={"WORD": "it's $safe"},
    )
    files, endings = rig.run(job)
    assert files == {("good", "out"): b"in it's $safe\n"}
    assert endings["good"].exit_status == 0
    assert "fine" in endings["good"].log
    assert endings["bad"].exit_status != 0
    assert "the cause" in endings["bad"].log


def test_launches_at_once_and_after_the_end_give_one_job(rig):
    job = job_of(piece("only", f"echo ran >> {rig.path('runs')}"))

    def start(site):
        site.ship(job)
        return site.launch(job, rig.pilot)

    with ThreadPoolExecutor() as pool:
        ids = set(pool.map(start, [rig.another() for _ in range(4)]))
    outcome(rig.another().follow(job))
    ids.add(start(rig.another()))
    assert len(ids) == 1
    assert list(outcome(rig.another().follow(job))[1]) == ["only"]
    assert rig.path("runs").read_text() == "ran\n"


def test_a_job_outlives_the_connection_and_cancel_ends_its_processes(rig):
    job, process = rig.sleeper()
    rig.site.close()
    news = rig.another().follow(job)
    assert any(isinstance(item, Running) for item in news)
    assert lives(process)
    rig.another().cancel(job.name)
    rig.another().cancel(job.name)
    eventually(lambda: not lives(process))
    with pytest.raises(JobLostError, match="cancelled"):
        outcome(news)


def test_a_cancelled_name_starts_nothing(rig):
    job = job_of(piece("only", f"touch {rig.path('ran')}"))
    rig.site.cancel(job.name)
    rig.site.remove(job.name)
    with pytest.raises(JobCancelledError):
        rig.start(job)
    assert not rig.path("ran").exists()


@pytest.mark.parametrize("transfer", TRANSFERS)
def test_a_killed_job_is_lost_and_not_finished(rig_of, launcher, transfer):
    rig = rig_of(transfer, launcher)
    job, process = rig.sleeper()
    rigs.kill_job_of(process)
    with pytest.raises(JobLostError, match=r"1 of its 1 pieces unfinished: \w"):
        outcome(rig.another().follow(job))


def test_a_sound_site_passes_its_check(rig):
    findings = rig.site.check(DAY_END)
    assert findings
    assert [finding for finding in findings if not finding.ok] == []
    assert rig.site.outage() is None
