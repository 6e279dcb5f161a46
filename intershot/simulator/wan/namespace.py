"""A network namespace without a name. Only our descriptor holds it, so even kill -9 leaves nothing behind."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from connectors.errors import NeedsPersonError, PermanentError
from intershot.local.programs import installed

_CLONE_NEWNET = 0x40000000
_OF_THIS_THREAD = "/proc/thread-self/ns/net"


class Namespace:
    """It starts with loopback alone, and never gets a way to the machine's own network."""

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise PermanentError("The WAN emulator needs Linux.")
        with _returning():
            _call("unshare", _CLONE_NEWNET)
            self._descriptor = os.open(_OF_THIS_THREAD, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        """For `nsenter --net=PATH`."""

    def close(self) -> None:
        os.close(self._descriptor)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """The sockets, threads and processes that this thread makes meanwhile are inside, and stay there."""
        with _returning():
            _call("setns", self._descriptor, _CLONE_NEWNET)
            yield

    def configure(self, program: str, *lines: str) -> None:
        """Give `ip` or `tc` these commands."""
        self.run(program, "-batch", "-", stdin="\n".join(lines))

    def run(self, program: str, *arguments: str, stdin: str = "") -> str:
        """What one of iproute2's programs prints."""
        if not (path := installed(program)):
            raise NeedsPersonError(f"The WAN emulator needs {program}", "Install iproute2.")
        with self.entered():
            done = subprocess.run([path, *arguments], input=stdin, capture_output=True, text=True)
        if done.returncode:
            raise PermanentError(f"{program} failed: {done.stderr.strip()}\n{stdin}".strip())
        return done.stdout

    def sysctl(self, name: str, value: object) -> None:
        """`name` is below `net`, such as `ipv4.tcp_reflect_tos`."""
        with self.entered():
            Path("/proc/sys/net", *name.split(".")).write_text(str(value))


@contextmanager
def _returning() -> Iterator[None]:
    home = os.open(_OF_THIS_THREAD, os.O_RDONLY)
    try:
        _call("setns", home, _CLONE_NEWNET)  # Never leave unless we may come back.
        try:
            yield
        finally:
            _call("setns", home, _CLONE_NEWNET)
    finally:
        os.close(home)


def _call(name: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise NeedsPersonError(
            f"The WAN emulator cannot use network namespaces: {os.strerror(ctypes.get_errno())}",
            "Run it as root, and in a container with CAP_SYS_ADMIN and CAP_NET_ADMIN.",
        )
