"""What an emulated path does to packets, and some paths from the literature."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Direction:
    rate_mbps: float = 1000
    """Of IP packets, headers included."""
    delay_ms: float = 0
    jitter_ms: float = 0
    """The delay's standard deviation. Packets keep their order."""
    loss_percent: float = 0
    duplicate_percent: float = 0
    background_mbps: float = 0
    """Unmarked UDP that shares the bottleneck and never backs off."""


@dataclass(frozen=True)
class Profile:
    out: Direction
    """From the near end, the facility, to the far end, the site."""
    back: Direction
    mtu: int = 1500
    queue_ms: float = 50
    """How much each class may queue at the bottleneck before packets are dropped."""
    priority_dscps: tuple[int, ...] = (46, 6)
    """What is served first: Expedited Forwarding, and the code point of GA-A26397's MDSplus."""
    congestion_control: str | None = None
    """TCP's, at both ends; by default this machine's."""


def symmetric(rtt_ms: float, rate_mbps: float = 1000, **impairments: float) -> Profile:
    """`impairments` are further fields of `Direction`, and apply each way."""
    direction = Direction(rate_mbps, rtt_ms / 2, **impairments)
    return Profile(direction, direction)


PROFILES = {
    # GA-A26397, table 1. It gives no delay; ours is typical of 750 km.
    "diiid-nersc": symmetric(12, 100),
    "diiid-nersc-congested": symmetric(12, 100, background_mbps=130),
    # Bobyshev et al., "WAN emulation development and testing at Fermilab".
    "fermilab-cern": symmetric(120, 1000, loss_percent=0.0015),
    # Yamanaka et al., "Long distance fast data transfer experiments for the ITER Remote Experiment", table 1,
    # at a tenth of their line's rate.
    "iter-japan": symmetric(280, 1000),
}
