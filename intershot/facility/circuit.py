"""A circuit's table: guaranteed bandwidth from the facility to one site."""

from dataclasses import replace

from connectors.config import Seconds
from connectors.oscars.config import Account, Path
from connectors.route import Route
from intershot.facility.names import SiteRef

_PAYLOAD_SHARE = 0.94  # What the headers of Ethernet, IP, TCP and SSH leave of 1500-byte packets.


class Circuit(Path):
    """Guaranteed bandwidth to one site, booked through ESnet's OSCARS while shots come."""

    site: SiteRef
    """The site that it leads to."""
    oscars: Account
    """Whom to ask."""
    idle_s: Seconds | None = None
    """How long it is kept after its last use; by default one and a half cycles."""
    build_s: Seconds = 300
    """How long OSCARS may take to bring it up before it counts as failed."""
    answer_s: Seconds = 1
    """How long its far address may take to accept a connection before a run goes by best effort."""

    def carrying(self, route: Route) -> Route:
        """`route`, moved onto this circuit and held to its rate."""
        payload_mbps = self.rate_mbps * _PAYLOAD_SHARE
        return replace(
            route,
            local_address=str(self.near.address or "") or None,
            remote_address=str(self.far.address or "") or None,
            rate_mbps=min(route.rate_mbps or payload_mbps, payload_mbps),
            answer_s=self.answer_s,
        )
