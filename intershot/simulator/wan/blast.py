"""Background traffic: a process that sends UDP at a steady rate, whatever becomes of it."""

import socket
import sys
import time

DISCARD_PORT = 9
_SO_SNDBUFFORCE = 32
_PACKET_BYTES, _HEADER_BYTES = 1500, 28
_MAX_BURST = 200


def blast(address: str, rate_mbps: float, seconds: float) -> None:
    payload = bytes(_PACKET_BYTES - _HEADER_BYTES)
    packets_per_s = rate_mbps * 1e6 / 8 / _PACKET_BYTES
    with socket.socket(type=socket.SOCK_DGRAM) as wire:
        # With the usual buffer, a full queue would hold us back instead of dropping.
        wire.setsockopt(socket.SOL_SOCKET, _SO_SNDBUFFORCE, 1 << 29)
        start, sent = time.monotonic(), 0
        while (elapsed_s := time.monotonic() - start) < seconds:
            due = int(elapsed_s * packets_per_s)
            for _ in range(min(due - sent, _MAX_BURST)):
                wire.sendto(payload, (address, DISCARD_PORT))
            sent = due
            time.sleep(0.0005)


if __name__ == "__main__":
    print("ready", flush=True)
    blast(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]))
