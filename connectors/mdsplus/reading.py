"""The calls that read signals with their units and axes: one call a signal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from connectors.mdsplus import batches, records, serial
from connectors.mdsplus.calls import Answer, Call, serializing, text_of
from connectors.signals import Missing, Signal

_RANGE = 201
_RESERVED_OPERAND = np.float32(-(2.0**127))
"""TDI's own mark for an invalid number."""

# The pulse is opened for each expression, because a facility's TDI function may leave another one open.
_EVALUATE = "TreeOpen($,$,1);_v=execute($);_d=data(_v);"


@dataclass(frozen=True)
class Query:
    """A facility's TDI expression, and how many of its axes to read.

    Queries with the same `time_base` probably have the same first axis. The server compares, and sends it
    only when it differs.
    """

    expression: str
    axes: int = 0
    time_base: str | None = None


def data_call(tree: str, pulse: int, expression: str) -> Call:
    """A call for an expression's data alone, which is the first of `parts_of` its answer."""
    return Call(f"{_EVALUATE}{_serialize(['_d'])}_r", tree, pulse, expression)


def parts_of(answer: Answer) -> list[Any]:
    parts = serial.loads(answer.datum) if isinstance(answer.datum, np.ndarray) else None
    return parts if isinstance(parts, list) else [None]


class Reads:
    """One batch. Sizes are unknown beforehand, so the server counts bytes and puts off what is over the cap.

    `variable` is the stem for TDI variables that last from call to call.
    """

    def __init__(self, tree: str, pulse: int, queries: Mapping[str, Query], variable: str) -> None:
        self._queries = queries
        self._sent = variable
        names = dict.fromkeys(query.time_base for query in queries.values() if query.time_base)
        self._bases: dict[str | None, str] = {name: f"{variable}_{n}" for n, name in enumerate(names)}
        self._last_base: dict[str | None, Any] = {}
        reset = "".join(f"{base}=[];" for base in self._bases.values())
        self.calls = [
            Call(f"{reset}{self._sent}=0Q"),
            *(Call(self._script(query), tree, pulse, query.expression) for query in queries.values()),
        ]

    def results(self, answers: Sequence[Answer]) -> dict[str, Signal | Missing]:
        """What was read, which leaves out the queries that were put off."""
        answers[0].require("start reading")
        results: dict[str, Signal | Missing] = {}
        for (name, query), answer in zip(self._queries.items(), answers[1:], strict=True):
            if not answer.ok:
                results[name] = Missing(answer.cause)
            elif not isinstance(answer.datum, bytes):
                results[name] = _signal(self._with_time_base(query, parts_of(answer)))
        return results

    def _script(self, query: Query) -> str:
        steps, parts, afterwards = _EVALUATE + "_u=units(_v);", ["_d", "_u"], ""
        for n in range(query.axes):
            steps += f"_a=dim_of(_v,{n});_t{n}=data(_a);_u{n}=units(_a);_k{n}=kind(_a);"
            parts += [f"_t{n}", f"_u{n}", f"_k{n}"]
        if query.axes and (base := self._bases.get(query.time_base)):
            steps += (
                f"_same=0;if(size(_t0)>0 && size(_t0)==size({base}) && kind(_t0)==kind({base}))"
                f"_same=all(_t0=={base});if(_same) _t0=0;"
            )
            parts.append("_same")
            afterwards = f"if(!_same) {base}=_t0;"  # Last, so that both ends remember the same one.
        steps += f"{_serialize(parts)}{self._sent}+=size(_r);{afterwards}"
        return f'if({self._sent}>{batches.MAX_BYTES}) _r="later"; else {{{steps}}};_r'

    def _with_time_base(self, query: Query, parts: list[Any]) -> list[Any]:
        if query.axes and query.time_base and len(parts) > 2:
            if parts.pop():
                parts[2] = self._last_base[query.time_base]
                parts[2].flags.writeable = False
            self._last_base[query.time_base] = parts[2]
        return parts


def _serialize(parts: Sequence[str]) -> str:
    return serializing(f"List(*,{','.join(parts)})")


def _signal(parts: list[Any]) -> Signal | Missing:
    if (data := _numbers(parts[0])) is None:
        return Missing("it has no value" if records.text_in(parts[0]) is None else "it is text, not numbers")
    axes = []
    for n, (values, units, kind) in enumerate(zip(parts[2::3], parts[3::3], parts[4::3], strict=True)):
        if (axis := _numbers(values)) is None:
            return Missing(f"its axis {n} holds no numbers")
        if kind == _RANGE and not text_of(units) and axis.dtype == np.int32 and not axis.flat[:1].any():
            # What dim_of makes up for a plain array, or for the sum of two signals.
            return Missing(f"it has no axis {n}, only sample numbers")
        axes.append(Signal(axis, text_of(units)))
    return Signal(data, text_of(parts[1]), tuple(axes))


def _numbers(part: object) -> NDArray[Any] | None:
    if not isinstance(part, np.ndarray) or part.dtype.kind == "S":
        return None
    if part.dtype == np.float32 and (invalid := part == _RESERVED_OPERAND).any():
        return np.where(invalid, np.float32("nan"), part)
    return part
