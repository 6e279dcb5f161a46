"""A site as the stages see it. It keeps no state of its own, so any process can take a job over."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from datetime import datetime
from typing import Self

from connectors.errors import IntershotError, NeedsPersonError, PermanentError
from connectors.findings import Finding
from connectors.route import BEST_EFFORT, Route
from connectors.ssh.bulk.streams import Streams
from connectors.ssh.keys import certificate_expires
from connectors.ssh.shell import SshShell
from intershot.sites import bundle, checks
from intershot.sites.config import SiteConfig
from intershot.sites.following import Following
from intershot.sites.job import Job, News, Pilot
from intershot.sites.launcher import Launcher
from intershot.sites.part import SiteContext
from intershot.sites.place import NAME, RunFolder
from intershot.sites.stream import Reader
from intershot.sites.transfer import StreamingTransfer, Transfer

_NEEDED_MB = 1000


class Site:
    def __init__(self, config: SiteConfig, route: Route = BEST_EFFORT) -> None:
        self.config = config
        self._ssh = SshShell(config.ssh, route) if config.ssh else None
        self._streams = Streams(config.ssh, route) if config.ssh else None
        context = SiteContext(config.folder, config.slots, self._ssh, config.max_output_mb, self._streams)
        self._transfer: Transfer = config.transfer.open(context)
        self._launcher: Launcher = config.launcher.open(context)
        self._parts = (self._transfer, self._launcher)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connect(self) -> None:
        """Log in ahead of need. Later calls log in again if the connection has died meanwhile."""
        for part in filter(None, (self._ssh, *self._parts)):
            part.connect()

    def warm_up(self, within_s: float, *, back: bool = False) -> None:
        """A job will be shipped, or its output come back, but not for so long. It returns at once."""
        if self._ssh and isinstance(self._transfer, StreamingTransfer):
            self._ssh.warm_up(within_s, back=back)

    def close(self) -> None:
        with ExitStack() as stack:
            for part in filter(None, (self._ssh, self._streams, *self._parts)):
                stack.callback(part.close)

    @property
    def streams(self) -> Streams:
        """For files of any size, to and from any folder."""
        if self._streams is None:
            raise PermanentError("Files are shipped over SSH, and this site has no ssh table.")
        return self._streams

    def ship(self, job: Job) -> None:
        """Put the job's files on the site. It is safe to repeat, also after the launch."""
        folder = self._folder(job.name)
        packs_output = not isinstance(self._transfer, StreamingTransfer)
        packed = bundle.pack(job, folder, self.config.slots, self._launcher, packs_output=packs_output)
        self._transfer.put(folder, packed)

    def launch(self, job: Job, pilot: str | None = None) -> str:
        """Start the shipped job, in `pilot` if that lives, and give its id. Every call gives the same job."""
        return self._launcher.launch(job, self._folder(job.name), pilot)

    def follow(self, job: Job, have: Collection[tuple[str, str]] = ()) -> Iterator[News]:
        """The job's news until every piece has ended, leaving out the (piece, filename) pairs in `have`.

        Queued or Running comes twice a second. A job that died raises `JobLostError`. Only the pieces' names
        and outputs are needed, not their files.
        """
        reader = Reader(job, have, self.config.max_output_mb * 10**6)
        return Following(job, self._folder(job.name), reader, self._transfer, self._launcher).news()

    def cancel(self, job_name: str) -> None:
        """End the job's processes. A later launch of that name raises `JobCancelledError`."""
        self._launcher.cancel(self._folder(job_name))

    def remove(self, job_name: str) -> None:
        """Delete the job's folder. Cancel first a job that may still be running."""
        self._transfer.remove(self._folder(job_name))

    def jobs(self) -> list[str]:
        return sorted(filter(NAME.fullmatch, self._transfer.folders()))

    @property
    def has_pilots(self) -> bool:
        return self._launcher.has_pilots

    def request_pilot(self, name: str) -> None:
        self._launcher.request_pilot(name)

    def pilot(self, name: str) -> Pilot:
        return self._launcher.pilot(name)

    def release_pilot(self, name: str) -> None:
        self._launcher.release_pilot(name)

    def outage(self) -> str | None:
        return self._transfer.outage() or self._launcher.outage()

    def credentials_expire(self) -> datetime | None:
        """When the first of the site's credentials runs out."""
        hosts = filter(None, (self.config.ssh, self.config.ssh and self.config.ssh.jump))
        times = [*map(certificate_expires, hosts), *(part.credentials_expire() for part in self._parts)]
        return min(filter(None, times), default=None)

    def check(self, until: datetime) -> list[Finding]:
        """Look for all that would fail before `until`. Faults are findings, not errors."""
        findings = _found("login", self._check_login)
        if not all(finding.ok for finding in findings):
            return findings
        findings += _found("outages", lambda: checks.outages(self._parts, until))
        if shell := self._launcher.shell or self._ssh:
            findings += _found("disk", lambda: [checks.folder(shell, self.config.folder, _NEEDED_MB)])
            findings += _found("clock", lambda: [checks.clock(shell)])
            findings += _found(
                "engines", lambda: checks.engines(shell, self.config.engines, self._launcher.preamble())
            )
        findings += _found("transfer", self._transfer.check) + _found("launcher", self._launcher.check)
        return findings + _found("credentials", lambda: checks.credentials(self.credentials_expire(), until))

    def _check_login(self) -> list[Finding]:
        self.connect()
        if self._ssh:
            self._ssh.run("true")
        return [Finding("login", True, "accepted")]

    def _folder(self, name: str) -> RunFolder:
        return RunFolder(self.config.folder, name)


def _found(subject: str, check: Callable[[], list[Finding]]) -> list[Finding]:
    try:
        return check()
    except NeedsPersonError as error:
        return [Finding(subject, False, error.cause, error.remedy)]
    except IntershotError as error:
        return [Finding(subject, False, str(error), "Check the site's table, and whether the centre is up.")]
