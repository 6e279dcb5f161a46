"""Starts a job at NERSC through its Superfacility API, with no SSH.

The API's own `compute/jobs` cannot submit exactly once: a 504 leaves it open whether there is a job, and its
listings give a failure or a new job as no job. So the API serves as a shell, in which the Slurm launcher's
scripts claim the run's folder and call sbatch in one command that is harmless to repeat.
"""

from datetime import UTC, datetime
from typing import ClassVar, Literal

from connectors.config import Seconds
from connectors.sfapi.account import Account
from intershot.sites.launchers.slurm import SlurmConfig, SlurmLauncher
from intershot.sites.part import SiteContext


class SfapiConfig(Account, SlurmConfig):
    """Submit to Slurm through NERSC's Superfacility API."""

    needs_ssh: ClassVar[bool] = False

    kind: Literal["sfapi"] = "sfapi"  # type: ignore[assignment]
    """The launcher's name."""
    poll_s: Seconds = 10
    """The time between squeue calls for a job. With Globus, its end is noticed only by them."""

    def open(self, site: SiteContext) -> "SfapiLauncher":
        return SfapiLauncher(self, site)


class SfapiLauncher(SlurmLauncher):
    def __init__(self, config: SfapiConfig, site: SiteContext) -> None:
        # Only a site that uses the SDK waits for its import.
        from connectors.sfapi.session import Session
        from connectors.sfapi.shell import ApiShell

        self._session = Session(config)
        self.shell = ApiShell(self._session, config.command_limit_s)
        super().__init__(config, site)

    def connect(self) -> None:
        self._session.connect()

    def close(self) -> None:
        self._session.close()

    def outage(self) -> str | None:
        return self._session.outage()

    def credentials_expire(self) -> datetime | None:
        return self._session.credentials_expire()

    def planned_outages(self, until: datetime) -> list[str]:
        return [
            f"NERSC plans an outage from {start.astimezone():%Y-%m-%d %H:%M %Z}: {description}"
            for start, end, description in self._session.planned_outages()
            if start < until and (end is None or end > datetime.now(UTC))
        ]
