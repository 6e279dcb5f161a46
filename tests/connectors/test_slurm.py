import pytest
from pydantic import ValidationError

from connectors import slurm
from connectors.errors import TransientError

POLICY = (
    "sbatch: error: Batch job submission failed: "
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
)


def test_a_batch_script_asks_for_all_that_the_facility_file_says():
    allocation = slurm.Allocation(
        account="m1", qos="realtime", reservation="d3d", constraint="cpu&ssd", nodes=2, cpus_per_piece=2,
        memory="16G", wall_time_s=90, options=["--licenses=scratch"], modules=["efit/1.5"],
    )  # fmt: skip
    lines = allocation.batch_script("name", "/log", 5, "body").splitlines()
    wanted = (
        "account=m1 qos=realtime reservation=d3d constraint=cpu&ssd nodes=2 cpus-per-task=6 mem=16G time=2"
    )
    assert {f"#SBATCH --{option}" for option in [*wanted.split(), "licenses=scratch", "no-requeue"]} <= set(
        lines
    )
    assert lines[-2:] == ["module load efit/1.5 || exit", "body"]


@pytest.mark.parametrize("table", [{"account": "a\nrm x"}, {"qos": "a\n"}, {"options": ["-N 2"]}])
def test_an_option_cannot_leave_its_line(table):
    with pytest.raises(ValidationError):
        slurm.Allocation(**table)


@pytest.mark.parametrize("option", ["--array=1-3", "--job-name=mine", "--requeue", "--clusters=other"])
def test_an_option_that_would_lose_or_repeat_the_job_is_refused(option):
    with pytest.raises(ValidationError, match="one job"):
        slurm.Allocation(options=["--wait-all-nodes=1", option])


@pytest.mark.parametrize(
    ("text", "seconds"), [("0:07", 7), ("1:02:03", 3723), ("2-00:00:01", 172801), ("INVALID", 0)]
)
def test_durations_are_read(text, seconds):
    assert slurm.seconds(text) == seconds


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        ("Welcome\njob|TIMEOUT|1:00|TimeLimit", "it reached its time limit"),
        ("job|COMPLETING|1:00|None", None),
        ("job|SOMETHING_NEW|1:00|None", None),
        ("slurm_load_jobs error: Invalid job id specified\naccount|CANCELLED by 12", "it was cancelled"),
        ("slurm_load_jobs error: Invalid job id specified", "Slurm no longer knows it"),
    ],
)
def test_only_a_known_ending_ends_a_job(answer, ending):
    assert slurm.read_report(answer).state.ending == ending


@pytest.mark.parametrize("answer", ["", "slurm_load_jobs error: Socket timed out on send/recv operation"])
def test_a_failed_or_empty_answer_is_no_report(answer):
    assert slurm.read_report(answer) is None


@pytest.mark.parametrize(
    ("exit_status", "complaint", "kind"),
    [
        (1, "Batch job submission failed: Socket timed out on send/recv operation", type(None)),
        (1, "Batch job submission failed: Zero Bytes were transmitted or received", type(None)),
        (137, "Killed", type(None)),
        (0, "", type(None)),
        (
            1,
            "Batch job submission failed: Unable to contact slurm controller (connect failure)",
            TransientError,
        ),
        (1, "Batch job submission failed: Invalid qos specification", slurm.RefusedError),
        (1, f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", slurm.RefusedError),
        (1, f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}", TransientError),
        (1, POLICY, TransientError),
        (127, "sh: sbatch: not found", slurm.RefusedError),
    ],
)
def test_a_failed_sbatch_is_a_refusal_only_if_it_surely_made_no_job(exit_status, complaint, kind):
    assert type(slurm.refusal(exit_status, complaint)) is kind
