"""The pppl-grid profile against scripts that stand in for PPPL's commands."""

import pytest

from codes.protocol import Piece
from connectors.errors import PermanentError, TransientError
from intershot.sites.job import Queued, Running
from tests.demo import eventually
from tests.intershot.sites.rigs import DAY_END, executable, job_of, outcome

COMMANDS = {
    "trdat": "echo '???? harmless'; cat $2TR.DAT",
    "tr_start": "read -r device && touch $1_$device.REQUEST",
    "tr_send_pppl.pl": "true",
    "tr_look": "cat $GRID/state",
    "tr_fetch_r9": "tar czf $2.$3_$1.tar.gz -C $GRID/result $(ls $GRID/result)",
    "globus-job-submit": "true",
}
CLEAN_UP = "globus-job-submit transpgrid.pppl.gov /u/pshare/globus/transp_cleanup 1A01 D3D"


class Grid:
    def __init__(self, rig_of, folder, **changes):
        self.folder = folder
        (folder / "result").mkdir()
        for command, script in COMMANDS.items():
            self.script(command, script)
        launcher = {"kind": "service", "profile": "pppl-grid", "poll_s": 1}
        launcher |= {"setup": f"export GRID={folder} PATH={folder}/bin:/usr/bin:/bin", **changes}
        self.rig = rig_of("ssh_transfer", launcher=launcher)

    def script(self, command, script):
        executable(self.folder / "bin" / command, f'echo {command} "$@" >> $GRID/calls\n{script}')

    def become(self, state, **results):
        for ending, content in results.items():
            (self.folder / "result" / f"1A01{'.CDF' if ending == 'cdf' else 'tr.log'}").write_text(content)
        (self.folder / "state").write_text(state)

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


@pytest.fixture
def grid(rig_of, tmp_path):
    return Grid(rig_of, tmp_path)


def transp_job(namelist=b"NSHOT=1", **labels):
    labels = {"run_id": "1A01", "device": "D3D", "year": "27"} | labels
    return job_of(Piece("1A01", {"1A01TR.DAT": namelist}, "exit 9", [["1A01.CDF"]], labels))


def test_a_run_is_queued_then_computes_then_is_fetched_and_cleaned_up(grid):
    grid.become("1A01 D3D submitted")
    grid.rig.start(job := transp_job())
    news = grid.rig.site.follow(job)
    assert Queued("1A01 D3D submitted") in news
    grid.become("1A01 D3D active")
    assert any(isinstance(item, Running) for item in news)
    grid.become("1A01 D3D Success", cdf="numbers")
    files, endings = outcome(news)
    assert (files, endings["1A01"].exit_status) == ({("1A01", "1A01.CDF"): b"numbers"}, 0)
    assert list(dict.fromkeys(grid.calls())) == [
        "trdat D3D 1A01 Q",
        "tr_start 1A01 notriage",
        "tr_send_pppl.pl D3D 1A01 NOMDSPLUS",
        "tr_look 1A01 D3D nomdsplus",
        "tr_fetch_r9 1A01 D3D 27",
        CLEAN_UP,
    ]


def test_a_stopped_run_shows_its_cause_from_the_log(grid):
    grid.become("stopped", log="%bad_exit: negative density\n")
    ending = grid.rig.run(transp_job())[1]["1A01"]
    assert ending.exit_status == 1
    assert "negative density" in ending.log
    assert grid.calls()[-1] == CLEAN_UP


def test_input_that_trdat_queries_is_never_sent(grid):
    ending = grid.rig.run(transp_job(b"?ufile NER not found"))[1]["1A01"]
    assert ending.exit_status == 1
    assert "NER not found" in ending.log
    assert grid.calls() == ["trdat D3D 1A01 Q"]


def test_a_submit_that_failed_but_got_through_and_polls_that_fail_give_one_run(grid):
    grid.script("tr_send_pppl.pl", "echo timed out; exit 1")
    grid.script(
        "tr_look",
        "case $(grep -c tr_look $GRID/calls) in 1) echo submitted;; 2) echo success; exit 1;; 3) ;; "
        "*) echo success;; esac",
    )
    grid.become("", cdf="numbers")
    assert grid.rig.run(transp_job())[1]["1A01"].exit_status == 0
    commands = [call.split()[0] for call in grid.calls()]
    assert (commands.count("tr_send_pppl.pl"), commands.count("tr_look")) == (1, 4)


def test_an_older_run_of_that_id_is_not_taken_for_one_that_could_not_be_sent(grid):
    grid.script("tr_send_pppl.pl", "echo proxy expired; exit 1")
    grid.become("success", cdf="stale")
    files, endings = grid.rig.run(transp_job())
    assert files == {}
    assert "proxy expired" in endings["1A01"].log


def test_a_result_that_cannot_be_fetched_stays_on_the_service(grid):
    grid.script("tr_fetch_r9", "exit 1")
    grid.become("success")
    job = transp_job()
    assert "could not be fetched" in grid.rig.run(job)[1]["1A01"].log
    grid.rig.site.cancel(job.name)
    assert CLEAN_UP not in grid.calls()


def test_cancel_reaches_the_service_once_it_answers(grid):
    grid.become("active")
    grid.rig.start(job := transp_job())
    eventually(lambda: (grid.folder / "calls").exists() and "tr_look" in grid.calls()[-1])
    grid.script("globus-job-submit", "echo no route; exit 1")
    with pytest.raises(TransientError, match="no route"):
        grid.rig.site.cancel(job.name)
    grid.script("globus-job-submit", "true")
    grid.rig.site.cancel(job.name)
    grid.rig.site.cancel(job.name)
    assert grid.calls().count(CLEAN_UP) == 2


def test_labels_stay_text_however_a_command_quotes_them(rig_of, tmp_path):
    grid = Grid(rig_of, tmp_path, prepare=['echo {year}; echo "{year}"; echo ${HOME:+set}; false'])
    text = f"'$(touch {tmp_path}/x)';`touch {tmp_path}/x`"
    assert grid.rig.run(transp_job(year=text))[1]["1A01"].log.startswith(f"{text}\n{text}\nset\n")
    assert not (tmp_path / "x").exists()


def test_a_missing_label_or_command_is_named(grid):
    with pytest.raises(PermanentError, match=r"\{device\}"):
        grid.rig.site.ship(job_of(Piece("p", {}, "", [])))
    (grid.folder / "bin" / "tr_look").unlink()
    assert [finding.detail for finding in grid.rig.site.check(DAY_END) if not finding.ok] == [
        "tr_look was not found"
    ]
