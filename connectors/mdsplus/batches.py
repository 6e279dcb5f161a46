"""Many calls in one round trip, through GetMany.

Writes go this way too, as TreePut calls: PutMany fails on older servers, and a syntax error in it kills them.
A call that evaluates to nothing kills GetMany, so each of ours gives a number or an array of bytes.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mdsthin import exceptions

from connectors.mdsplus import serial
from connectors.mdsplus.calls import Answer, Call, text_of
from connectors.mdsplus.channel import Channel

MAX_BYTES = 32 * 2**20
"""The server holds several copies of a batch. A single call may be larger."""
MAX_CALLS = 1000
"""The server's time grows with the square of a batch's length."""

_FAILED = 0


def split(calls: Sequence[Call]) -> Iterator[list[Call]]:
    batch: list[Call] = []
    weight = 0
    for call in calls:
        if batch and (weight + call.weight_bytes > MAX_BYTES or len(batch) == MAX_CALLS):
            yield batch
            batch, weight = [], 0
        batch.append(call)
        weight += call.weight_bytes
    if batch:
        yield batch


def get_many(channel: Channel, calls: Sequence[Call]) -> list[Answer] | None:
    """The answers, or None from a server whose GetMany does not work."""
    items = [
        {b"name": b"%d" % n, b"exp": call.parts[0], b"args": call.parts[1:]} for n, call in enumerate(calls)
    ]
    reply = channel.ask(Call("GetManyExecute($)", serial.dumps(items)))
    if not reply.ok or not isinstance(reply.datum, np.ndarray):
        return None
    results = serial.loads(reply.datum)
    if not isinstance(results, dict) or len(results) != len(calls):
        return None
    return [_answer(results[b"%d" % n]) for n in range(len(calls))]


def _answer(result: dict[bytes, Any]) -> Answer:
    if b"error" not in result:
        return Answer(1, result.get(b"value"))
    known = exceptions.EXCEPTION_PREFIX_MAP.get(text_of(result[b"error"]).partition(",")[0])
    return Answer(known.status if known and not known.status & 1 else _FAILED, result[b"error"])
