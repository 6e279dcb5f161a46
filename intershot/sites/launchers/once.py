"""Makes sure that a job is submitted once, by claims that are files in its folder, so any process can tell.

`submit.N` claims the N-th try, and holds the time until which that try may still come to something.
`submit.N.void` says that it came to nothing. `job.id` holds the id, written by the submitter or by the job.
"""

import shlex
from dataclasses import dataclass

from connectors.errors import TransientError
from connectors.shell import Completed, Shell
from intershot.sites.job import JobCancelledError, JobLostError
from intershot.sites.place import CANCELLED, PILOTS, RunFolder

_IN_FLIGHT_S = 600
_AWAIT_OTHER_S = 10
_KEEP_MARKS_DAYS = 14

_SUBMIT = """
{is_cancelled} && {{ echo cancelled; exit; }}
cd {folder} 2> /dev/null || {{ echo missing; exit; }}
n=1 outcome=theirs
while [ -e submit.$n.void ]; do n=$((n + 1)); done
if [ ! -s job.id ] && [ ! -e submit.$n ]; then
    printf %s {script} | cat > start.$$ || {{ rm -f start.$$; exit 1; }}
    if (set -C; echo $(($(date +%s) + {in_flight_s})) > submit.$n) 2> /dev/null; then
        script=start.$n.sh
        mv start.$$ $script
        (trap '' HUP
        {command}
        ) 2> submit.$n.log < /dev/null
        outcome=$?
        tail -n 5 submit.$n.log >&2
    else
        rm start.$$
        [ -e submit.$n ] || {{ true > submit.$n.log; exit 1; }}
    fi
fi
if [ $outcome = theirs ] && [ ! -s job.id ]; then
    read -r until < submit.$n
    [ -z "${{until-}}" ] || [ "$(date +%s)" -lt "$until" ] || outcome=expired
    tenths={await_tenths}
    while [ $outcome = theirs ] && [ ! -s job.id ] && [ $tenths -gt 0 ]; do
        [ -e submit.$n.void ] && outcome=expired
        [ -e submit.$n.ended ] && break
        sleep 0.1 || sleep 1
        tenths=$((tenths - 1))
    done
fi
{is_cancelled} && {{ echo cancelled; exit; }}
[ ! -s job.id ] || read -r id < job.id
echo $n $outcome "${{id-}}"
"""


@dataclass(frozen=True)
class Try:
    number: int
    job_id: str
    """Empty if nobody knows of a job yet."""
    ours: Completed | None
    """How the command ended, if it was this call that ran it."""
    expired: bool
    """Whether an earlier try has had all the time that it could need."""


def submit(shell: Shell, folder: RunFolder, script: str, command: str) -> Try:
    """Unless another has, save `script` as $script and run `command`, which starts it and writes job.id."""
    done = shell.run(
        _SUBMIT.format(
            is_cancelled=folder.is_cancelled,
            folder=folder.quoted,
            script=shlex.quote(script),
            command=command,
            in_flight_s=_IN_FLIGHT_S,
            await_tenths=10 * _AWAIT_OTHER_S,
        )
    )
    match done.checked("Launching the job").split():
        case ["cancelled"]:
            raise JobCancelledError(f"The job {folder.name} was cancelled")
        case ["missing"]:
            raise JobLostError(f"The job {folder.name} has no folder on the site")
        case [number, outcome, *job_id] if number.isdigit():
            ours = Completed(int(outcome), b"", done.stderr) if outcome.isdigit() else None
            return Try(int(number), "".join(job_id), ours, outcome == "expired")
    raise TransientError(f"Launching the job gave a strange answer: {done.text[:200]}")


def void(shell: Shell, folder: RunFolder, attempt: Try) -> None:
    """Record that a try surely made no job, so that there may be another."""
    claim = f"{folder.quoted}/submit.{attempt.number}"
    shell.run(f"true > {claim}.void").checked("Recording a failed launch")


def doubt(shell: Shell, folder: RunFolder, attempt: Try, for_s: float) -> None:
    """Record that a try has ended without an answer, and that its job could still appear for so long."""
    claim = f"{folder.quoted}/submit.{attempt.number}"
    script = f"echo $(($(date +%s) + {round(for_s)})) > {claim}.ended && cp {claim}.ended {claim}"
    shell.run(script).checked("Recording a failed launch")


def forget_old_marks(root: str) -> str:
    """The sh that removes what is kept only to bar late launches, once none can come any more."""
    return "".join(
        f"(cd {shlex.quote(f'{root}/{folder}')} && "
        f"find . ! -name . -prune -mtime +{_KEEP_MARKS_DAYS} -exec rm -rf {{}} +) 2> /dev/null\n"
        for folder in (CANCELLED, PILOTS, f"{PILOTS}/{CANCELLED}")
    )
