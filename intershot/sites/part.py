"""What transfer methods and launchers have in common."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from connectors.findings import Finding

if TYPE_CHECKING:
    from connectors.ssh.bulk.streams import Streams
    from connectors.ssh.shell import SshShell


@dataclass(frozen=True)
class SiteContext:
    """What a part may know of its site."""

    folder: str
    slots: int
    ssh: "SshShell | None"
    max_output_mb: int
    streams: "Streams | None"

    @property
    def shell(self) -> "SshShell":
        assert self.ssh, "the site's config has a login for each part that says `needs_ssh`"
        return self.ssh


class Part:
    """Every method raises only our three kinds of error, and connects by itself if it must."""

    def connect(self) -> None:
        """Open whatever can be opened ahead. The SSH login is the site's, which opens and closes it."""

    def close(self) -> None:
        """Close what this part opened."""

    def check(self) -> list[Finding]:
        """Look for what would fail on a run day."""
        return []

    def credentials_expire(self) -> datetime | None:
        return None

    def planned_outages(self, until: datetime) -> list[str]:
        """What the centre says of each that it plans before then."""
        return []

    def outage(self) -> str | None:
        """What the centre says, if it says that it is down."""
        return None
