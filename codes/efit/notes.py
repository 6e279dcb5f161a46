"""What preparing a run leaves for assembling its result."""

from dataclasses import dataclass, field


@dataclass
class Notes:
    """Plain JSON, by way of `vars`."""

    engine: str
    shot: int
    times_us: list[int] = field(default_factory=list)
    """Every slice that should be in the result."""
    pieces: dict[str, list[int]] = field(default_factory=dict)
    """The times that each piece was given."""
    refused: dict[str, list[int]] = field(default_factory=dict)
    """The times that no piece was given, by cause."""
    without_plasma: int = 0
    channels: dict[str, list[str]] = field(default_factory=dict)
    """Names by kind."""
    dropped: list[str] = field(default_factory=list)
    """Channels that the settings leave out."""
    screened: dict[str, str] = field(default_factory=dict)
    """Channels that were found faulty, and why."""
    most_chi_squared: float = 0
    shortfalls: list[str] = field(default_factory=list)
