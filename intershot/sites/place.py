"""Where things are on a site, and the names that are allowed there."""

import hashlib
import re
import shlex
from dataclasses import dataclass

from connectors.errors import PermanentError

BUNDLE = "bundle.tar.gz"
"""In a run folder: all that the job needs."""
OUTPUT = "output.stream"
"""In a run folder: all that the job gives back, where the transfer method cannot stream."""
LOG = "job.log"
"""In a run folder: what the job printed outside its pieces."""
CANCELLED = ".cancelled"
"""Beside the run folders: an empty file for each cancelled job, which outlasts the job's folder."""
PILOTS = ".pilots"
"""Beside the run folders: a folder for each pilot."""

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+@:=-]{0,127}")


@dataclass(frozen=True)
class RunFolder:
    """A job's folder. Making one checks the name, which is then safe in a path, a script and a scheduler."""

    root: str
    name: str

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise PermanentError(
                f"{self.name!r} cannot name a job: use up to 128 letters, digits and _.+@:=-"
            )

    @property
    def path(self) -> str:
        return f"{self.root}/{self.name}"

    @property
    def quoted(self) -> str:
        return shlex.quote(self.path)

    @property
    def tag(self) -> str:
        """A word in the command lines of this job's shells, which unlike a process id is never reused."""
        return "intershot-" + hashlib.sha256(self.path.encode()).hexdigest()[:16]

    @property
    def is_cancelled(self) -> str:
        """A test in sh."""
        return f"[ -e {shlex.quote(f'{self.root}/{CANCELLED}/{self.name}')} ]"

    def mark_cancelled(self) -> str:
        """A command in sh. Once it has run, `start_script` starts nothing."""
        marks = shlex.quote(f"{self.root}/{CANCELLED}")
        return f"mkdir -p {marks} && true > {marks}/{self.name}"

    def start_script(self, on_claim: str = "") -> str:
        """The sh that a launcher runs to start the job. Should it be run twice, the second does nothing."""
        return (
            f"cd {self.quoted} && mkdir claimed || exit\n"
            f"{on_claim}\n"
            f"{self.is_cancelled} && exit\n"
            f"tar xzmof {BUNDLE} && . ./run.sh\n"
        )
