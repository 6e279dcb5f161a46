"""A connection to one MDSplus server."""

import secrets
import threading
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Self

import numpy as np

from connectors.errors import PermanentError, TransientError
from connectors.mdsplus import batches, reading, records
from connectors.mdsplus.calls import MISWRITTEN, NO_DATA, NO_NODE, NO_TREE, Answer, Call
from connectors.mdsplus.channel import Channel, host_and_port
from connectors.mdsplus.names import check_pulse, check_tree, is_pulse
from connectors.mdsplus.reading import Query
from connectors.mdsplus.writing import Writes
from connectors.route import BEST_EFFORT, Route
from connectors.signals import Missing, Signal, Value

__all__ = ["Connection", "Query"]

_CLOSE_ALL = Call("_i=0;while(TreeClose()&1) _i++;_i")
# A server's process searches its folders for each TDI function at its first call, which takes some ms.
# Without their arguments, these are loaded and do nothing.
_FUNCTIONS = (
    "GetEnv SerializeIn SerializeOut SetEvent TranslateLogical TreeCreatePulseFile TreeFileName TreeOpen "
    "TreePut TreePutRecord"
)
_LOAD_FUNCTIONS = Call("".join(f"if_error({name}(),0);" for name in _FUNCTIONS.split()) + "1")
# Once glibc has seen a block this large, it keeps as much for reuse. That halves a server's time.
_GROW_HEAP = Call("size(zero(7500000,0))")
_SIGNALS_A_BATCH = 500
_SIGNALS_A_NEAR_BATCH = 32
"""A server's copies of a large reply cost more than a few round trips on a local network."""


class Connection:
    """Connects at first use, and again after a failure. Threads may share it: they take turns.

    No tree stays open from one method to the next, so none sees a stale pulse or another method's.
    """

    def __init__(
        self, address: str, timeout_s: float = 30, username: str | None = None, route: Route = BEST_EFFORT
    ) -> None:
        host_and_port(address)
        self.address = address
        self._timeout_s = timeout_s
        self._username = username
        self._route = route
        self._channel: Channel | None = None
        self._has_get_many = True
        self._lock = threading.RLock()
        self._variable = f"_i{secrets.token_hex(4)}"  # On `mdsip -s`, clients may share TDI's variables.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connect(self) -> None:
        self._live_channel()

    def warm_up(self) -> None:
        """Connect and get the server ready, so that the next call need do neither."""
        self.run([_LOAD_FUNCTIONS, _GROW_HEAP, _GROW_HEAP])

    def close(self) -> None:
        with self._lock:
            if self._channel is not None:
                self._channel.close()
                self._channel = None

    def current_shot(self, tree: str) -> int | None:
        answer = self.ask(Call("TreeGetCurrentShot($)", check_tree(tree)))
        return max(answer.require(f"give the current shot of {tree}").number, 0) or None

    def set_current_shot(self, tree: str, shot: int) -> None:
        answer = self.ask(Call("TreeSetCurrentShot($,$)", check_tree(tree), check_pulse(shot)))
        answer.outcome.require(f"set the current shot of {tree}")

    def exists(self, tree: str, pulse: int) -> bool:
        return self.in_pulse_if_any(tree, pulse, []) is not None

    def read(self, tree: str, pulse: int, queries: Mapping[str, Query]) -> dict[str, Signal | Missing]:
        """Each query's signal, or why there is none. Signals may share one array for their time base."""
        if not is_pulse(pulse):
            return dict.fromkeys(queries, Missing(f"{pulse} is no pulse number"))
        results: dict[str, Signal | Missing] = {}
        count = _SIGNALS_A_NEAR_BATCH if queries and self._live_channel().is_near else _SIGNALS_A_BATCH
        while due := dict(islice(((k, v) for k, v in queries.items() if k not in results), count)):
            reads = reading.Reads(tree, pulse, due, self._variable)
            opened, answers = self._open_and_run(tree, pulse, reads.calls, write=False)
            if not opened.ok:
                results |= dict.fromkeys(
                    due, Missing(f"{tree} pulse {pulse} cannot be opened: {opened.cause}")
                )
            else:
                results |= reads.results(answers)
        return {name: results[name] for name in queries}

    def read_text(self, tree: str, pulse: int, path: str) -> str | list[str] | None:
        """None if the pulse, the node or its data is absent."""
        if (answer := self._evaluate(tree, pulse, path)).status in (NO_DATA, NO_NODE):
            return None
        [datum] = reading.parts_of(answer.require(f"read {path} of {tree} pulse {pulse}"))
        if (text := records.text_in(datum)) is None:
            raise PermanentError(f"{path} of {tree} pulse {pulse} holds numbers, not text")
        return text

    def is_true(self, tree: str, pulse: int, expression: str) -> bool:
        """Whether it gives numbers, none of them zero or NaN, or text that is not blank.

        An absent pulse, node or data is false. A miswritten one is an error: it would never come true.
        """
        if (answer := self._evaluate(tree, pulse, expression)).status in MISWRITTEN:
            raise answer.error(f"evaluate {expression}")
        [datum] = reading.parts_of(answer) if answer.ok else [None]
        if isinstance(datum, np.ndarray) and datum.dtype.kind != "S":
            return datum.size > 0 and bool(np.all(np.abs(datum) > 0))
        return bool("".join(records.text_in(datum) or "").strip())

    def write(self, tree: str, pulse: int, nodes: Mapping[str, Value]) -> None:
        """Store values in existing nodes, replacing what they hold, and read them back. It is not atomic."""
        writes = Writes(nodes)
        answers = self.in_pulse(tree, pulse, [*writes.puts(), *writes.read_backs()], write=True)
        writes.verify(answers, f"{tree} pulse {pulse}")

    def set_event(self, name: str, shot: int) -> None:
        """Have the server send an event. The payload is the shot as the dispatcher sends it, an int32."""
        # As bytes, because TDI's setevent keeps only the low byte of a number.
        payload = np.array([check_pulse(shot)], "<i4").view(np.int8)
        self.ask(Call("setevent($,$)", name, payload)).outcome.require(f"send the event {name}")

    def server_time(self) -> datetime | None:
        """The server's clock, to the second; None from a server that is not on Unix."""
        # TDI's own clocks give local time with no zone.
        answer = self.ask(Call("MdsShr->time:Q(val(0))"))
        return datetime.fromtimestamp(answer.number, UTC) if answer.ok else None

    def shares_process_with(self, other: "Connection") -> bool:
        """Whether one process serves both, as on `mdsip -m` and `-s`. Only a server on Unix tells."""
        ours, theirs = (each.ask(Call("MdsShr->getpid()")) for each in (self, other))
        return ours.ok and theirs.ok and ours.number == theirs.number

    def ask(self, call: Call) -> Answer:
        with self._lock:
            return self._live_channel().ask(call)

    def run(self, calls: Sequence[Call]) -> list[Answer]:
        """Evaluate calls in order, in few round trips, starting and ending with no tree open.

        A failed open would otherwise leave the last pulse open to the calls after it. Each call must be
        safe to repeat.
        """
        with self._lock:
            channel = self._live_channel()
            try:
                split = batches.split([_CLOSE_ALL, *calls, _CLOSE_ALL])
                return [answer for batch in split for answer in self._run_batch(channel, batch)][1:-1]
            except BaseException:
                self.close()  # A tree may be half edited, and could then not be closed.
                raise

    def in_pulse(self, tree: str, pulse: int, calls: Sequence[Call], write: bool = False) -> list[Answer]:
        opened, answers = self._open_and_run(tree, check_pulse(pulse), calls, write)
        if opened.status in NO_TREE:
            raise PermanentError(f"MDSplus at {self.address} has no {tree} pulse {pulse}: {opened.cause}")
        opened.require(f"open {tree} pulse {pulse}")
        return answers

    def in_pulse_if_any(self, tree: str, pulse: int, calls: Sequence[Call]) -> list[Answer] | None:
        if not is_pulse(pulse):
            return None
        opened, answers = self._open_and_run(tree, pulse, calls, write=False)
        if opened.status in NO_TREE:
            return None
        opened.require(f"open {tree} pulse {pulse}")
        return answers

    def _run_batch(self, channel: Channel, batch: Sequence[Call]) -> list[Answer]:
        if self._has_get_many and len(batch) > 1:
            if answers := batches.get_many(channel, batch):
                return answers
            self._has_get_many = False
        return [channel.ask(call) for call in batch]

    def _open_and_run(
        self, tree: str, pulse: int, calls: Sequence[Call], write: bool
    ) -> tuple[Answer, list[Answer]]:
        opened, *answers = self.run(
            [Call("TreeOpen($,$,$)", check_tree(tree), pulse, int(not write)), *calls]
        )
        return opened.outcome, answers

    def _evaluate(self, tree: str, pulse: int, expression: str) -> Answer:
        if is_pulse(pulse) and (
            answers := self.in_pulse_if_any(tree, pulse, [reading.data_call(tree, pulse, expression)])
        ):
            return answers[0]
        return Answer(NO_DATA, None)

    def _new_channel(self) -> Channel:
        return Channel(self.address, self._timeout_s, self._username, self._route)

    def _live_channel(self) -> Channel:
        with self._lock:
            if self._channel is not None:
                try:
                    self._channel.check()
                    return self._channel
                except TransientError:
                    self._channel = None
            channel = self._new_channel()
            # On `mdsip -m` and `-s`, all clients otherwise share one open tree.
            if not (private := channel.ask(Call("TreeShr->TreeUsePrivateCtx(val(1))"))).ok:
                channel.close()
                raise private.error("give this connection an open tree of its own")
            self._channel, self._has_get_many = channel, True
            return channel
