"""The tables that describe the machine: its MDSplus servers, its events and the phases they mean."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from connectors.config import Config, Seconds
from connectors.errors import PermanentError
from connectors.spelling import explained
from intershot.facility.names import EventName, Name, ServerRef, TreeName


def _has_a_port(address: str) -> str:
    if not 1 <= int(address.partition(":")[2]) <= 65535:
        raise ValueError("a port lies between 1 and 65535")
    return address


Address = Annotated[
    str,
    StringConstraints(pattern=r"^[^\s:/]+:\d{1,5}$"),
    explained("a name or IPv4 address with its port, such as mdsplus.example.org:8000"),
    AfterValidator(_has_a_port),
]
Port = Annotated[int, Field(ge=1, le=65535)]
LARGEST_PULSE = 2**31 - 1
Pulse = Annotated[int, Field(ge=1, le=LARGEST_PULSE)]


class Server(Config):
    """An mdsip server."""

    address: Address
    """Its `host:port`."""
    address_from_sites: Address | None = None
    """The same as sites see it, if that differs."""
    user: str | None = None
    """The name to log in with; by default that of Intershot's own account."""
    timeout_s: Seconds = 30
    """How long to wait for one answer."""
    max_readers: int = Field(default=8, ge=1, le=256)
    """How many connections, of all our runs together, may read signals from it."""
    client: Literal["thin", "distributed"] = "thin"
    """Who evaluates signals: the server, or the full MDSplus package on this machine."""
    tree_path: str | None = Field(default=None, min_length=1)
    """For the distributed client, the server's folders of trees, between `;`. `~t` is a tree's name."""

    @model_validator(mode="after")
    def _suits_its_client(self) -> Self:
        if (self.client == "distributed") != bool(self.tree_path):
            raise ValueError('client = "distributed" and tree_path go together')
        if self.tree_path and self.user:
            raise ValueError("the distributed client always logs in with the name of Intershot's own account")
        return self


class Mdsplus(Config):
    """Where the machine's data is, and where results go."""

    servers: dict[Name, Server] = Field(min_length=1)
    """The servers by name. The first is the default."""
    tree: TreeName
    """The machine's own tree. Its current shot is the machine's."""
    results: ServerRef | None = None
    """The server that holds the result trees; by default the first."""
    index_tree: TreeName = "INTERSHOT"
    """The tree in which each shot points to its current results."""
    pulse_range: tuple[Pulse, Pulse] = (2_000_000_000, LARGEST_PULSE)
    """The first and last pulse for re-runs and for codes with run numbers. No shot may lie between."""

    @model_validator(mode="after")
    def _range_runs_upwards(self) -> Self:
        if self.pulse_range[0] >= self.pulse_range[1]:
            raise ValueError("pulse_range must give its first pulse, then a later last one")
        return self

    def server(self, name: str | None = None) -> Server:
        return self.servers[self.name_of(name)]

    @property
    def results_from_sites(self) -> str:
        """The address at which a site reaches the result trees."""
        server = self.server(self.results)
        return server.address_from_sites or server.address

    def name_of(self, server: str | None) -> str:
        return server or next(iter(self.servers))

    def is_shot_number(self, number: int) -> bool:
        return 0 < number <= LARGEST_PULSE and not self.pulse_range[0] <= number <= self.pulse_range[1]


class Events(Config):
    """How phases are heard of."""

    udp: bool = True
    """Listen for UDP events."""
    udp_address: str = "224.0.0.175"
    """MDSplus's `mdsevent_address`: one address, a range such as `224.0.0.175-180`, or `compat`."""
    udp_port: Port = 4000
    """MDSplus's `mdsevent_port`."""
    udp_interface: str | None = None
    """The address of the network interface on which to join the multicast group."""
    tcp: tuple[ServerRef, ...] = ()
    """Servers to subscribe to, for networks that multicast does not cross."""
    poll_s: Seconds = 2
    """How often to look in MDSplus for phases whose events were lost."""
    pending_s: Seconds = 120
    """How long an event waits for MDSplus to bear it out."""
    late_s: Seconds = 4 * 3600
    """How long after a shot its missing phases are still looked for, and still cause a new run."""
    catch_up: int = Field(default=20, ge=0, le=1000)
    """How many shots before the current one to look for, if they were fired while nobody listened."""

    @field_validator("udp_address")
    @classmethod
    def _is_an_event_address(cls, address: str) -> str:
        from connectors.mdsplus.events import destination  # Most commands never load the client.

        try:
            destination("ANY", address)
        except PermanentError as fault:
            raise ValueError(str(fault)) from None
        return address


class Phase(Config):
    """A step of a shot."""

    kind: Literal["arm", "pulse", "data", "abort"] = "data"
    """Arming before the plasma, the pulse itself, some data being ready, or an abort."""
    event: EventName | None = None
    """The MDSplus event that announces it."""
    ready: Annotated[str, Field(pattern=r"\S"), explained("a TDI expression")] | None = None
    """A TDI expression that is true once the phase has happened. It is polled, and it confirms each event."""
    tree: TreeName | None = None
    """The tree in which to evaluate that; by default the machine's own."""
    server: ServerRef | None = None
    """The server that has that tree; by default the first."""

    @model_validator(mode="after")
    def _can_be_heard(self) -> Self:
        if self.kind == "data" and self.ready is None:
            raise ValueError(
                "a data phase needs `ready`, since events get lost and forged; "
                """for example ready = 'getnci("\\\\IP", "LENGTH") > 0'"""
            )
        if self.kind != "arm" and self.ready is None and self.event is None:
            raise ValueError("give event, ready or both")
        return self
