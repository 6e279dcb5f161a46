"""A job, which is an attempt's pieces on a site, and the news that comes back while it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from codes.protocol import Piece
from connectors.errors import PermanentError


@dataclass(frozen=True)
class Job:
    name: str
    """Unique to the attempt. It names the remote folder and the scheduler's job, to find both again."""
    pieces: Sequence[Piece]
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Queued:
    """No piece has started yet."""

    reason: str = ""


@dataclass(frozen=True)
class Running:
    """At least one piece has started."""

    for_s: float
    """How long ago the first did, by the site's own clock."""


@dataclass(frozen=True)
class Delivered:
    """An output file is whole on our side."""

    piece: str
    filename: str
    content: bytes


@dataclass(frozen=True)
class PieceEnded:
    """A piece has ended, and every output that it left has been delivered."""

    piece: str
    exit_status: int
    log: str
    after_s: float
    """From the start of the job's first piece to this one's end, by the site's own clock."""


News = Queued | Running | Delivered | PieceEnded


@dataclass(frozen=True)
class Pilot:
    """An allocation that is held so that jobs start in it without queueing."""

    state: Literal["queued", "running", "ended"]
    job_id: str = ""
    nodes: int = 0
    seconds_held: float = 0
    seconds_left: float = 0
    """Of its wall time: all of it while queued, none once ended."""


class JobLostError(PermanentError):
    """The job is gone without ending its pieces. Only another attempt can give a result."""


class JobCancelledError(JobLostError):
    """The job was cancelled, so it cannot be launched or followed."""
