"""SSH with the direct launcher: streaming, and what goes wrong."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pydantic import ValidationError

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from intershot.local.process import lives
from intershot.sites.config import SiteConfig
from intershot.sites.job import Delivered, JobLostError, PieceEnded, Running
from intershot.sites.stream import MAX_LOG_BYTES
from tests.connectors.ssh.servers import Relay, sshd_with_rc
from tests.demo import eventually
from tests.intershot.sites.rigs import DAY_END, executable, job_of, outcome, piece, until_exists


@pytest.fixture
def rig(rig_of):
    return rig_of("direct_launcher")


def next_file(news):
    return next(item for item in news if isinstance(item, Delivered))


def test_a_group_is_sent_once_a_later_one_is_begun_and_never_before(rig):
    script = f"echo whole > 0; printf half > 150; {until_exists(rig.path('go'))}; printf ' and half' >> 150"
    job = job_of(piece("p", script, [[str(number)] for number in range(200)]))
    rig.start(job)
    news = rig.site.follow(job)
    assert next_file(news) == Delivered("p", "0", b"whole\n")
    first, second = next(news), next(news)
    assert isinstance(first, Running)
    assert second.for_s > first.for_s
    rig.path("go").touch()
    assert outcome(news)[0] == {("p", "150"): b"half and half"}


def test_two_thousand_slices_in_more_pieces_than_slots_each_come_once(rig_of):
    rig = rig_of("direct_launcher", slots=20)
    groups = [[f"g{number}", f"a{number}"] for number in range(40)]
    script = "n=0; while [ $n -lt 40 ]; do echo $n > g$n; echo $n > a$n; n=$((n + 1)); done"
    files, endings = rig.run(job_of(*(piece(f"p{number}", script, groups) for number in range(50))))
    assert len(endings) == 50
    assert len(files) == 4000
    assert all(content == f"{name[1:]}\n".encode() for (_, name), content in files.items())


def test_no_more_pieces_run_at_once_than_there_are_slots(rig_of):
    rig = rig_of("direct_launcher", slots=1)
    script = f"mkdir {rig.path('slot')} && sleep 0.1 && rmdir {rig.path('slot')}"
    _, endings = rig.run(job_of(*(piece(name, script) for name in "abc")))
    assert [ending.exit_status for ending in endings.values()] == [0, 0, 0]
    assert endings["c"].after_s >= 0.3


def test_a_crashed_engine_ends_its_piece_and_a_huge_log_keeps_its_end(rig):
    chatty = f"head -c {MAX_LOG_BYTES} /dev/zero; echo the end"
    _, endings = rig.run(
        job_of(piece("crash", "kill -SEGV $$"), piece("chatty", chatty), piece("typo", "if"))
    )
    assert endings["crash"].exit_status == 139
    assert endings["typo"].exit_status == 2
    assert len(endings["chatty"].log) == MAX_LOG_BYTES
    assert endings["chatty"].log.endswith("the end\n")


@pytest.mark.parametrize("fault", [Relay.cut, Relay.swallow])
def test_following_goes_on_after_the_connection_breaks(rig, site_sshd, tmp_path, fault):
    job = job_of(piece("p", f"touch a b; {until_exists(rig.path('go'))}", [["a"], ["b"]]))
    rig.start(job)
    with Relay(site_sshd, tmp_path) as relay:
        news = rig.another(ssh=relay.login | {"timeout_s": 3}).follow(job)
        assert next_file(news).filename == "a"
        fault(relay)
        rig.path("go").touch()
        assert outcome(news)[0] == {("p", "b"): b""}


def test_a_site_that_goes_down_is_a_transient_error_and_the_job_is_found_again(rig_of, tmp_path):
    with sshd_with_rc(tmp_path) as sshd:
        rig = rig_of(ssh=sshd.login)
        job = job_of(piece("p", until_exists(rig.path("go"))))
        rig.start(job)
        news = rig.site.follow(job)
        assert any(isinstance(item, Running) for item in news)
        sshd.service.stop()
        with pytest.raises(TransientError):
            outcome(news)
    rig.path("go").touch()
    with sshd_with_rc(tmp_path) as sshd:
        assert isinstance(list(rig.another(ssh=sshd.login).follow(job))[-1], PieceEnded)
    eventually(lambda: "stopped" in Path(rig.table["folder"], job.name, "journal").read_text())


def test_the_follower_ends_when_we_stop_listening(rig):
    def followers():
        found = []
        for process in psutil.process_iter(["cmdline", "cwd"]):
            with suppress(TypeError):
                if "read -r s" in " ".join(process.info["cmdline"]) and job.name in process.info["cwd"]:
                    found.append(process)
        return found

    job, _ = rig.sleeper()
    news = rig.site.follow(job)
    assert any(isinstance(item, Running) for item in news)
    assert followers()
    news.close()
    eventually(lambda: not followers())


def test_cancel_ends_processes_that_ignore_it_or_left_the_group_and_no_other_job(rig):
    _, bystander = rig.sleeper()
    script = f"trap '' TERM; setsid sleep 300 & echo $$ $! > {rig.path('pids')}; wait"
    rig.start(job := job_of(piece("p", script)))
    eventually(lambda: rig.path("pids").exists() and rig.path("pids").read_text())
    stubborn = [psutil.Process(int(pid)) for pid in rig.path("pids").read_text().split()]
    rig.site.cancel(job.name)
    eventually(lambda: not any(map(lives, stubborn)))
    assert lives(bystander)


def test_a_job_ends_itself_when_cancelled_from_another_login_node(rig):
    job, process = rig.sleeper()
    (marks := Path(rig.table["folder"], ".cancelled")).mkdir()
    (marks / job.name).touch()
    eventually(lambda: not lives(process))


def test_a_job_whose_folder_is_gone_is_lost(rig):
    job = job_of(piece("p", "true"))
    with pytest.raises(JobLostError, match="no folder"):
        rig.site.launch(job)
    with pytest.raises(JobLostError, match="gone"):
        outcome(rig.site.follow(job))


def test_a_full_disk_needs_a_person_and_leaves_no_part_behind(rig_of, tmp_path):
    with sshd_with_rc(tmp_path) as sshd:
        executable(tmp_path / "bin" / "cat", "exec /bin/cat > /dev/full")
        (tmp_path / "rc").write_text(f"PATH={tmp_path}/bin:$PATH")
        rig = rig_of(ssh=sshd.login)
        with pytest.raises(NeedsPersonError, match=r"No space left.*Free space"):
            rig.site.ship(job_of(piece("p", "true")))
    assert list(Path(rig.table["folder"]).glob("*/*")) == []


def test_output_that_tar_could_not_read_is_an_error_and_not_an_absent_file(rig_of, tmp_path):
    with sshd_with_rc(tmp_path) as sshd:
        failing = '[ "$1" = chf ] || exec /bin/tar "$@"; echo Stale file handle >&2; head -c 10240 /dev/zero'
        executable(tmp_path / "bin" / "tar", f"{failing}; exit 2")
        (tmp_path / "rc").write_text(f"PATH={tmp_path}/bin:$PATH")
        with pytest.raises(TransientError, match="Stale file handle"):
            rig_of(ssh=sshd.login).run(job_of(piece("p", "echo whole > out", [["out"]])))


@pytest.mark.parametrize(
    "script", ["ln -s /dev/full ../../logs/0.probe", "cat /etc/passwd > /dev/full; true"]
)
def test_a_piece_that_met_a_full_disk_is_not_trusted(rig, script):
    with pytest.raises(JobLostError, match="full disk"):
        rig.run(job_of(piece("p", script)))


@pytest.mark.parametrize("name", ["../up", "/etc/x", "a//b", "a\nb", "a\\b", ""])
def test_a_file_cannot_be_shipped_to_outside_its_piece(rig, name):
    with pytest.raises(PermanentError, match="cannot name"):
        rig.site.ship(job_of(piece("p", "true", files={name: b""})))


def test_check_reports_every_fault_with_a_remedy(rig_of, tmp_path):
    with sshd_with_rc(tmp_path) as sshd:
        executable(tmp_path / "bin" / "date", "echo $(($(/bin/date +%s) + 3600))")
        executable(tmp_path / "engines" / "efit", "")
        (tmp_path / "rc").write_text(f"PATH={tmp_path}/bin:$PATH")
        engines = {
            "efit": {"name": "EFIT", "command": ["efit"], "environment": {"PATH": f"{tmp_path}/engines"}},
            "transp": {"name": "TRANSP", "command": ["/no/transp"]},
            "command": {"name": "mine", "command": ["sh"], "environment": {"TABLES": "/no/tables/"}},
        }
        rig = rig_of(ssh=sshd.login, engines=engines, folder=f"{tmp_path}/rc/runs")
        findings = rig.site.check(DAY_END)
    faults = {finding.subject for finding in findings if not finding.ok}
    assert faults == {"disk", "clock", "engine transp", "engine command"}
    assert all(finding.remedy for finding in findings if not finding.ok)
    assert [(finding.subject, finding.ok) for finding in rig.site.check(DAY_END)] == [("login", False)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"folder": "/runs"}, "needs an ssh table"),
        ({"folder": "~/runs"}, "absolute"),
        ({"folder": "/"}, "absolute"),
    ],
)
def test_a_table_that_cannot_work_is_refused(table, cause):
    with pytest.raises(ValidationError, match=cause):
        SiteConfig(**table)


def test_reading_the_facility_file_imports_no_client_library():
    heavy = {"paramiko", "globus_sdk", "sfapi_client"}
    code = f"import sys, intershot.sites.config; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
