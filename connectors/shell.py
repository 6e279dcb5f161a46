"""A way to run POSIX sh on another machine."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from connectors.errors import NeedsPersonError, PermanentError, TransientError


@dataclass(frozen=True)
class Completed:
    exit_status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace").strip()

    def checked(self, doing: str) -> str:
        """What the script printed, or the error for its failure. `doing` reads like "Shipping the job"."""
        if self.exit_status == 0:
            return self.text
        cause = f"{doing} failed: {self.stderr or f'exit status {self.exit_status}'}"
        if re.search("Permission denied|Read-only file system|Not a directory", cause):
            raise NeedsPersonError(cause, "Give the site a folder that its account can write to.")
        if re.search("No space left on device|quota exceeded", cause, re.I):
            raise NeedsPersonError(cause, "Free space or quota under the site's folder.")
        raise TransientError(cause)


def exports(environment: Mapping[str, str]) -> str:
    for name in environment:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise PermanentError(f"{name!r} cannot name an environment variable")
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in environment.items())


class Shell(Protocol):
    def run(self, script: str, stdin: bytes = b"") -> Completed:
        """Run `script`, which must be safe to repeat: it may be sent again if the connection has died."""
