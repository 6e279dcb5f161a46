"""Starts a job through Slurm: as a step in a pilot if one is running, else as a batch job."""

from typing import ClassVar, Literal

from pydantic import Field

from codes.protocol import Piece
from connectors import slurm
from connectors.config import Seconds
from connectors.findings import Finding
from intershot.sites.job import Job, Pilot
from intershot.sites.launcher import Launcher, Status
from intershot.sites.launchers import batch
from intershot.sites.launchers.pilots import Pilots
from intershot.sites.part import SiteContext
from intershot.sites.place import LOG, RunFolder


class SlurmConfig(slurm.Allocation):
    """Submit to Slurm over the site's SSH login."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["slurm"] = "slurm"
    """The launcher's name."""
    pilots: bool = False
    """Whether to hold an allocation from the arming phase on. Centres charge for it while it idles."""
    pilot_wall_time_s: int = Field(default=7200, ge=60)
    """A pilot's time limit."""
    environment: dict[str, str] = {}
    """Variables that Slurm's commands need, such as `SLURM_CONF` or `PATH`."""
    poll_s: Seconds = 30
    """The time between squeue calls for a job. Its output and its end are noticed without them."""
    settle_s: Seconds = 60
    """How long a job whose sbatch timed out may take to show in squeue, before it is submitted again."""

    def open(self, site: SiteContext) -> "SlurmLauncher":
        return SlurmLauncher(self, site)


class SlurmLauncher(Launcher):
    def __init__(self, config: SlurmConfig, site: SiteContext) -> None:
        self._config = config
        self._slots = site.slots
        self._batch = batch.Batch(self.shell or site.shell, config.environment, config.settle_s)
        self._pilots = Pilots(self._batch, site.folder, config.poll_s)
        self.poll_s = config.poll_s
        self.has_pilots = config.pilots

    def launch(self, job: Job, folder: RunFolder, pilot: str | None) -> str:
        if pilot and (step_id := self._pilots.start_in(pilot, folder)):
            return step_id
        slots = min(self._slots, len(job.pieces))
        body = folder.start_script(batch.CLAIM)
        return self._batch.submit(
            folder, self._config.batch_script(job.name, f"{folder.path}/{LOG}", slots, body)
        )

    def piece_command(self, piece: Piece, run: str) -> str:
        nodes = min(self._config.nodes, self._slots)
        if nodes > 1:
            where = f"--nodes=1 --ntasks=1 --relative=$((slot % {nodes})) --overlap --whole"
            run = f'srun {where} --job-name="$job" {run}'
        return super().piece_command(piece, run)

    def status(self, folder: RunFolder) -> Status:
        script = f"""
            {folder.is_cancelled} && {{ echo cancelled; exit; }}
            cd {folder.quoted} || {{ echo removed; exit; }}
            read -r id < job.id || exit
            if [ -e step.ended ]; then echo over; else echo "$id"; fi
            {slurm.report_script("${id%%.*}")}
        """
        job_id, _, answer = self._batch.run(script).text.partition("\n")
        if job_id in ("cancelled", "removed"):
            return Status("ended", f"it was {job_id}")
        report = slurm.read_report(answer)
        if job_id == "over" or "." in job_id:
            return self._step_status(job_id, report)
        if report is None:
            return Status("unknown", answer[-200:] if job_id else "it has not been launched")
        if report.state.ending:
            return Status("ended", f"Slurm job {job_id}: {report.state.ending}")
        return (
            Status("queued", report.reason)
            if report.state.waiting
            else Status("running", "", report.elapsed_s)
        )

    def _step_status(self, step_id: str, pilot: slurm.Report | None) -> Status:
        if pilot and pilot.state.ending:
            return Status("ended", f"its pilot is gone: {pilot.state.ending}")
        # A live pilot has at least its own step, so an empty listing tells nothing.
        if step_id == "over" or ((steps := self._batch.steps(step_id)) and step_id not in steps):
            return Status("ended", "its step in the pilot ended")
        return Status("running")

    def cancel(self, folder: RunFolder) -> None:
        self._batch.cancel(folder)

    def request_pilot(self, name: str) -> None:
        self._pilots.request(name, self._config, self._slots, self._config.pilot_wall_time_s)

    def pilot(self, name: str) -> Pilot:
        return self._pilots.look(name, self._config.pilot_wall_time_s)

    def release_pilot(self, name: str) -> None:
        self._pilots.release(name)

    def preamble(self) -> str:
        return self._config.preamble()

    def check(self) -> list[Finding]:
        wall_times = {"scheduler": self._config.wall_time_s}
        if self.has_pilots:
            wall_times["pilots"] = self._config.pilot_wall_time_s
        findings = []
        for subject, wall_time_s in wall_times.items():
            script = self._config.batch_script(
                "intershot-check", "/dev/null", self._slots, "true", wall_time_s
            )
            done = self._batch.run("sbatch --test-only", script.encode())
            remedy = "Check that Slurm is up, and the site's launcher table." if done.exit_status else ""
            findings.append(Finding(subject, not done.exit_status, done.stderr, remedy))
        return findings
