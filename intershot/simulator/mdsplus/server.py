"""Runs an MDSplus server on loopback, as a child process."""

import os
import shutil
import sys
from pathlib import Path
from typing import Literal, Self

from connectors.errors import NeedsPersonError, PermanentError
from intershot.local.ports import is_listening
from intershot.local.process import Service


class LocalMdsplus:
    """Keeps trees of any name under `home`, and sends events to 127.0.0.1:`event_port`.

    It is running once constructed. With `real` unset, it is a real mdsip if one is on PATH. Another `host` is
    for the far end of an emulated WAN.
    """

    def __init__(
        self, home: Path, port: int, event_port: int, real: bool | None = None, host: str = "127.0.0.1"
    ) -> None:
        mdsip = None if real is False else shutil.which("mdsip")
        if real and mdsip is None:
            raise NeedsPersonError("mdsip is not on PATH", "Install MDSplus, or use the stand-in.")
        if is_listening(port, host):
            raise PermanentError(f"MDSplus cannot listen on port {port}: another program does")
        home = home.resolve()
        home.mkdir(parents=True, exist_ok=True)
        self.host, self.port = host, port
        self.address = f"{host}:{port}"
        self.kind: Literal["mdsip", "stand-in"] = "mdsip" if mdsip else "stand-in"
        module, *more = ("gate", mdsip, host) if mdsip else ("stand_in", "--host", host)
        self.service = Service(
            "MDSplus",
            [sys.executable, "-m", f"{__package__}.{module}", home, str(port), str(event_port), *more],
            home / "mdsplus.log",
            os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        try:
            self.wait_until_ready()
        except BaseException:
            self.service.stop()
            raise

    def wait_until_ready(self) -> None:
        self.service.wait_until(lambda: is_listening(self.port, self.host))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.service.stop()
