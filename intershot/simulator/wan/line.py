"""Delay, jitter, loss and duplicates where the kernel lacks netem: a process between two tun devices."""

import fcntl
import json
import os
import random
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress

from intershot.simulator.wan.profiles import Direction

_TUNSETIFF, _TUNSETOFFLOAD = 0x400454CA, 0x400454D0
_IFF_TUN, _IFF_NO_PI, _IFF_VNET_HDR = 0x1, 0x1000, 0x4000
_TUN_F_CSUM, _TUN_F_TSO4 = 0x1, 0x2
_MAX_PACKET_BYTES = 1 << 17
_BATCH = 64


def open_tun(name: str) -> int:
    """A device in this thread's namespace. It passes TCP's 64 kB bursts whole, which spares most reads."""
    tun = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tun, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _IFF_TUN | _IFF_NO_PI | _IFF_VNET_HDR))
    fcntl.ioctl(tun, _TUNSETOFFLOAD, _TUN_F_CSUM | _TUN_F_TSO4)
    return tun


class _Lane:
    def __init__(self, source: int, sink: int, direction: Direction) -> None:
        self.source, self._sink = source, sink
        self._delay_s, self._jitter_s = direction.delay_ms / 1000, direction.jitter_ms / 1000
        self._loss, self._duplicates = direction.loss_percent / 100, direction.duplicate_percent / 100
        self.in_flight: deque[tuple[float, bytes]] = deque()

    def take(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(_BATCH):
                packet = os.read(self.source, _MAX_PACKET_BYTES)
                if random.random() < self._loss:
                    continue
                delay_s = random.gauss(self._delay_s, self._jitter_s) if self._jitter_s else self._delay_s
                self.in_flight.append((time.monotonic() + delay_s, packet))
                if random.random() < self._duplicates:
                    self.in_flight.append(self.in_flight[-1])

    def deliver(self) -> None:
        now = time.monotonic()
        while self.in_flight and self.in_flight[0][0] <= now:
            with suppress(OSError):  # The device is not up yet.
                os.write(self._sink, self.in_flight.popleft()[1])


def carry(near: int, far: int, out: Direction, back: Direction) -> None:
    lanes = [_Lane(near, far, out), _Lane(far, near, back)]
    while True:
        due = [lane.in_flight[0][0] for lane in lanes if lane.in_flight]
        ready = select.select([near, far], [], [], max(0, min(due) - time.monotonic()) if due else None)[0]
        for lane in lanes:
            if lane.source in ready:
                lane.take()
            lane.deliver()


if __name__ == "__main__":
    near, far, out, back = map(json.loads, sys.argv[1:])
    print("ready", flush=True)
    carry(near, far, Direction(**out), Direction(**back))
