"""What a launcher is: a way to start a job exactly once, to ask after it and to end it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from codes.protocol import Piece
from connectors.errors import PermanentError
from connectors.shell import Shell
from intershot.sites.job import Job, Pilot
from intershot.sites.part import Part
from intershot.sites.place import RunFolder


@dataclass(frozen=True)
class Status:
    state: Literal["queued", "running", "ended", "unknown"]
    """Only a positive answer is `ended`. A query that fails or comes back empty is `unknown`, or raises."""
    reason: str = ""
    """Why it is queued, or why it ended."""
    for_s: float = 0
    """How long it has been running."""


class Launcher(Part, ABC):
    """Its config has `kind`, `needs_ssh` and `open(site) -> Launcher`, which touches no network."""

    poll_s: float
    """The time between status queries, once a job is no longer new."""
    shell: Shell | None = None
    """Its own way to run sh on the site, if it does not use the SSH login."""
    has_pilots = False
    writes_in_order = True
    """Whether output files appear in the order of their groups. If not, they wait for the piece's end."""

    @abstractmethod
    def launch(self, job: Job, folder: RunFolder, pilot: str | None) -> str:
        """Have `folder.start_script()` run detached, printing to LOG, and give the job's id.

        Every call for that folder, from any process at any time, gives that same job or raises. After
        `cancel` it raises `JobCancelledError`.
        """

    @abstractmethod
    def status(self, folder: RunFolder) -> Status:
        """Ask once, from any process."""

    @abstractmethod
    def cancel(self, folder: RunFolder) -> None:
        """End the job's processes, and bar a later launch. It may be over, or never have been shipped."""

    def piece_command(self, piece: Piece, run: str) -> str:
        """The sh for one piece, in its folder.

        `run` runs its script and `begin` marks its start. $job, $piece (its index) and $slot are set.
        """
        return f"begin; {run}"

    def preamble(self) -> str:
        """The sh that sets up a job's environment, so that a check can look for engines as the job would."""
        return ""

    def request_pilot(self, name: str) -> None:
        raise PermanentError("This site has no pilots")

    def pilot(self, name: str) -> Pilot:
        return Pilot("ended")

    def release_pilot(self, name: str) -> None:
        """Give the allocation back. It may have ended, or never have been asked for."""
