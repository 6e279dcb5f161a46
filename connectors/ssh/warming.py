"""Opens TCP's window with filler, ahead of need. On an idle connection it starts at 14 kB a round trip."""

import time
from contextlib import closing, suppress

from connectors.ssh.connection import BREAKS, Connection

_FIRST_WINDOW_BYTES = 14_000
_MOST_DOUBLINGS = 8
_NEAR_S = 0.005


def warm_up(connection: Connection, within_s: float, *, back: bool) -> None:
    """It moves what slow start would in that time. On a slow path it stops then, to be in nobody's way."""
    if connection.rtt_s < _NEAR_S:
        return
    until = time.monotonic() + within_s
    packets = (1 << min(round(within_s / connection.rtt_s), _MOST_DOUBLINGS)) - 1
    with suppress(*BREAKS):  # A break is left for real work to find.
        (_fetch if back else _send)(connection, packets, until)


def _send(connection: Connection, packets: int, until: float) -> None:
    for _ in range(packets):
        if time.monotonic() < until:
            connection.send_ignored(_FIRST_WINDOW_BYTES)


def _fetch(connection: Connection, packets: int, until: float) -> None:
    with closing(connection.start(f"dd if=/dev/zero bs={_FIRST_WINDOW_BYTES} count={packets}")) as channel:
        channel.settimeout(max(until - time.monotonic(), 0))
        while time.monotonic() < until and channel.recv(1 << 20):
            pass
