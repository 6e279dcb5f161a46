"""The emulated path: near end, router, far end. The router is the bottleneck of both directions."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Self

from connectors.errors import NeedsPersonError, PermanentError
from intershot.local.process import die_with_parent
from intershot.simulator.wan import blast, line, queues
from intershot.simulator.wan.namespace import Namespace
from intershot.simulator.wan.profiles import Direction, Profile

_DEVICE = "wan"
_NICENESS = -10
_FOREVER_S = 7 * 86400


class End(Namespace):
    """One end of the path. Its addresses are of the block that RFC 2544 keeps for benchmarks."""

    def __init__(self, name: str, number: int) -> None:
        super().__init__()
        self.name = name
        self.address = f"198.18.{number}.2"
        self.circuit_address = f"198.19.{number}.2"
        """Traffic to this one has priority, marked or not."""
        self.gateway = f"198.18.{number}.1"


class Wan:
    """Enter it from a thread that outlives it. Then start servers and clients inside its ends:

    with Wan(symmetric(rtt_ms=60, rate_mbps=100)) as wan:
        with wan.far.entered():
            sshd = LocalSshd(home, 2222, address=wan.far.address)
        with wan.near.entered():
            ...
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.near = stack.enter_context(closing(End("near", 1)))
            self.far = stack.enter_context(closing(End("far", 2)))
            self._router = stack.enter_context(closing(Namespace()))
            self._router.sysctl("ipv4.ip_forward", 1)
            self.has_netem = _has_netem()
            self._lay_cables(stack)
            for end, other, leaving, arriving in (
                (self.near, self.far, self.profile.out, self.profile.back),
                (self.far, self.near, self.profile.back, self.profile.out),
            ):
                self._attach(end, other, leaving, arriving)
                with end.entered():  # Never read: it only keeps the end from answering a blast.
                    sink = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                sink.bind((end.address, blast.DISCARD_PORT))
                if arriving.background_mbps:
                    stack.enter_context(self.blast(end, arriving.background_mbps, _FOREVER_S))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def blast(self, towards: End, rate_mbps: float, at_most_s: float = 600) -> AbstractContextManager[None]:
        """Meanwhile, unmarked UDP crosses the bottleneck at this rate."""
        return self._helper(blast.__name__, towards.address, str(rate_mbps), str(at_most_s))

    @contextmanager
    def black_hole(self) -> Iterator[None]:
        """Meanwhile every packet is lost, and nobody is told."""
        self._router.sysctl("ipv4.ip_forward", 0)
        try:
            yield
        finally:
            self._router.sysctl("ipv4.ip_forward", 1)

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Meanwhile the near end's connections are reset as soon as they send, and new ones are refused."""
        addresses = (self.far.address, self.far.circuit_address)
        # The router takes the far end's place, and knows none of its connections.
        self._router.configure("ip", *(f"address add {address}/32 dev lo" for address in addresses))
        try:
            yield
        finally:
            self._router.configure("ip", *(f"address del {address}/32 dev lo" for address in addresses))

    def _lay_cables(self, stack: ExitStack) -> None:
        cables = [
            f"link add name {end.name} type veth peer name {_DEVICE} netns {end.path}"
            for end in ((self.near, self.far) if self.has_netem else (self.far,))
        ]
        self._router.configure("ip", "link set lo up", *cables)
        if self.has_netem:
            self.near.configure("tc", queues.netem(_DEVICE, self.profile.out))
            self.far.configure("tc", queues.netem(_DEVICE, self.profile.back))
            return
        tuns = []
        for namespace, device in ((self.near, _DEVICE), (self._router, self.near.name)):
            with namespace.entered():
                try:
                    tuns.append(line.open_tun(device))
                except OSError as error:
                    cause = f"This kernel has no netem, and a tun device cannot be made: {error}"
                    raise NeedsPersonError(cause, "Load the module sch_netem or tun.") from error
            stack.callback(os.close, tuns[-1])
        arguments = map(json.dumps, (*tuns, asdict(self.profile.out), asdict(self.profile.back)))
        stack.enter_context(self._helper(line.__name__, *arguments, descriptors=tuple(tuns)))

    def _attach(self, end: End, other: End, leaving: Direction, arriving: Direction) -> None:
        link = f"mtu {self.profile.mtu} txqueuelen 10000"
        # A millisecond's packets travel as one, to spare the processor; but chance must strike them singly.
        together = min(max(int(leaving.rate_mbps * 125 / self.profile.mtu), 1), 64)
        bursts = f"gso_max_segs {1 if leaving.loss_percent or leaving.duplicate_percent else together}"
        with suppress(FileNotFoundError):  # Before Linux 5.18.
            end.sysctl("ipv4.tcp_tso_rtt_log", 20)
        algorithm = self.profile.congestion_control
        via = f"via {end.gateway} {f'congctl {algorithm}' if algorithm else ''}"
        end.sysctl("ipv4.tcp_no_metrics_save", 1)  # No measurement depends on the one before.
        end.configure(
            "ip",
            "link set lo up",
            f"link set {_DEVICE} {link} {bursts} up",
            f"address add {end.address}/30 dev {_DEVICE}",
            f"address add {end.circuit_address}/32 dev {_DEVICE}",
            f"route add {other.address}/32 {via} src {end.address}",
            f"route add {other.circuit_address}/32 {via} src {end.circuit_address}",
        )
        self._router.configure(
            "ip",
            f"link set dev {end.name} {link} up",
            f"address add {end.gateway}/30 dev {end.name}",
            f"route add {end.circuit_address}/32 via {end.address}",
        )
        self._router.configure(
            "tc", *queues.bottleneck(end.name, arriving, self.profile, end.circuit_address)
        )

    @contextmanager
    def _helper(self, module: str, *arguments: str, descriptors: tuple[int, ...] = ()) -> Iterator[None]:
        with self._router.entered():
            process = subprocess.Popen(
                [sys.executable, "-m", module, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                pass_fds=descriptors,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )
        with process:
            try:
                if not (process.stdout and process.stdout.readline()):
                    raise PermanentError(f"The WAN emulator's {module} did not start.")
                _favour(process.pid)
                yield
            finally:
                process.kill()


def _favour(pid: int) -> None:
    """A network does not slow down when its hosts are busy. Linux may share the processor out by session."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, _NICENESS)
        Path(f"/proc/{pid}/autogroup").write_text(str(_NICENESS))


def _has_netem() -> bool:
    with closing(Namespace()) as trial:
        try:
            trial.configure("tc", "qdisc add dev lo root netem")
        except PermanentError:
            return False
    return True
