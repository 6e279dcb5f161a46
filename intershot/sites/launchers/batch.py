"""One Slurm batch job for a folder, through Slurm's commands in a shell."""

import re
import shlex
from collections.abc import Mapping

from connectors import slurm
from connectors.errors import TransientError
from connectors.shell import Completed, Shell, exports
from intershot.sites.job import JobCancelledError
from intershot.sites.launchers import once
from intershot.sites.place import RunFolder

CLAIM = 'echo "$SLURM_JOB_ID" > job.id'
"""What a batch script does first, so that the job is known even if sbatch's answer was lost."""

_SBATCH = """
answer=$(sbatch --parsable --chdir={folder} $script) || exit
id=$(printf '%s\\n' "$answer" | sed -n 's/^\\([0-9][0-9]*\\)\\(;.*\\)*$/\\1/p')
[ -s job.id ] || [ -z "$id" ] || echo "$id" > job.id
"""


class Batch:
    """A shell in which Slurm's commands work, and what is done with them."""

    def __init__(self, shell: Shell, environment: Mapping[str, str], settle_s: float) -> None:
        self._shell = shell
        self._environment = environment
        self._settle_s = settle_s

    def run(self, script: str, stdin: bytes = b"") -> Completed:
        return self._shell.run(exports(self._environment) + script, stdin)

    def submit(self, folder: RunFolder, script: str) -> str:
        """The id of the folder's one job. An sbatch that timed out may have made it, so it is looked for."""
        complaint = "An earlier sbatch gave no answer"
        for _ in range(3):
            try:
                attempt = once.submit(self, folder, script, _SBATCH.format(folder=folder.quoted))
            except JobCancelledError:
                self.cancel(folder)  # The cancellation may have looked for the job just before it was made.
                raise
            if attempt.job_id:
                return attempt.job_id
            if attempt.ours:
                if error := slurm.refusal(attempt.ours.exit_status, attempt.ours.stderr):
                    once.void(self, folder, attempt)
                    raise error
                complaint = attempt.ours.stderr or "sbatch gave no id"
                once.doubt(self, folder, attempt, self._settle_s)
            if job_id := self._find(folder):
                record = f"cd {folder.quoted} && {{ [ -s job.id ] || echo {job_id} > job.id; }} && cat job.id"
                return self.run(record).checked("Recording the job's id")
            if not attempt.expired:
                break
            once.void(self, folder, attempt)
        raise TransientError(
            f"Slurm may yet queue {folder.name}, so it is not submitted again now: {complaint}"
        )

    def cancel(self, folder: RunFolder) -> None:
        """Bar the job from starting, then end it, or its steps in a pilot."""
        marked = self.run(
            f"{folder.mark_cancelled()}; marked=$?\n{once.forget_old_marks(folder.root)}exit $marked"
        )
        script = f"""
            cd {folder.quoted} 2> /dev/null && [ -e submit.1 ] || exit 0
            echo tried
            [ ! -s job.id ] || cat job.id
        """
        match self.run(script).checked("Looking for the job").split():
            case ["tried", job_id] if "." in job_id:
                targets = [
                    step for step, name in self.steps(job_id).items() if step == job_id or name == folder.name
                ]
            case ["tried", job_id]:
                targets = [f"--name={folder.name}", job_id]  # Ids start again when a controller is reset.
            case ["tried"] if found := self._find(folder):
                targets = [found]
            case _:
                targets = []
        if targets:
            done = self.run(f"scancel {shlex.join(targets)}")
            if not re.search("Invalid job id|already complet", done.stderr):
                _trusted(done, "Cancelling the job")
        marked.checked("Cancelling the job")

    def steps(self, step_id: str) -> dict[str, str]:
        """The names of the live steps, by id, of the job that has this step."""
        job_id = shlex.quote(step_id.partition(".")[0])
        done = self.run(f"squeue --steps --jobs={job_id} --format='%i %j'")
        if "Invalid job id" in done.stderr:
            return {}
        return _rows(done, "STEPID NAME")

    def _find(self, folder: RunFolder) -> str | None:
        done = self.run(f"squeue --me --states=all --name={folder.name} --format='%i %Z'")
        return next(
            (job_id for job_id, path in _rows(done, "JOBID WORK_DIR").items() if path == folder.path), None
        )


def _trusted(done: Completed, doing: str) -> str:
    """Slurm's commands can report an error and still exit 0."""
    if "error" in done.stderr:
        raise TransientError(f"{doing} failed: {done.stderr}")
    return done.checked(doing)


def _rows(done: Completed, header: str) -> dict[str, str]:
    """The header shows that a listing without rows is a true one."""
    _, found, rows = _trusted(done, "Asking Slurm").partition(header)
    if not found:
        raise TransientError("squeue gave no answer")
    return dict(re.findall(r"^(\d[\w.]*) (.*)$", rows, re.M))
