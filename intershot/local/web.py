"""The web server, as a service."""

import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from intershot.facility.model import Facility
from intershot.files import created_once
from intershot.local.ports import is_listening
from intershot.local.process import Service


def demo_token_file(facility: Facility) -> Path:
    """While it exists, the token in it is an admin's."""
    return facility.home / "secrets" / "demo-token"


class LocalWeb(Service):
    def __init__(self, facility: Facility, environment: Mapping[str, str]) -> None:
        self._facility = facility
        demo_token_file(facility).unlink(missing_ok=True)
        command = [sys.executable, "-m", "webapp"]
        super().__init__("The web server", command, facility.home / "logs" / "web.log", environment)

    def wait(self) -> None:
        web = self._facility.web
        self.wait_until(lambda: is_listening(web.port, web.host))

    def demo_access(self) -> tuple[str, str]:
        """A link that logs an admin in, and that admin's API token. Both end when Intershot next starts."""
        path = demo_token_file(self._facility)
        with created_once(path) as file:
            file.write(secrets.token_hex(20).encode())
        token = path.read_text()
        return f"{self._facility.web.base_url}/?token={token}", token
