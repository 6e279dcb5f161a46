"""Reads a code's input signals from wherever each is."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import zip_longest

from codes.protocol import Signals, Source
from connectors.errors import PermanentError
from connectors.mdsplus.connection import Query
from connectors.signals import Missing, Signal
from intershot.facility.model import Facility
from intershot.ledger.models import Run
from intershot.mdsplus import Request

_NAMED_IN_AN_ERROR = 5


def fetch(
    facility: Facility,
    read: Callable[[Mapping[str, Request]], Signals],
    shot: int,
    sources: Mapping[str, Source],
    upstream: Mapping[str, Run],
) -> Signals:
    """`upstream` are the runs whose results may be read, by analysis. What cannot be read is `Missing`."""
    signals: dict[str, Signal | Missing] = {}
    requests: dict[str, Request] = {}
    for name, source in sources.items():
        if source.analysis is None:
            server, tree, pulse = source.server, source.tree or facility.mdsplus.tree, shot
        elif (run := upstream.get(source.analysis)) and run.pulse:
            server, tree, pulse = facility.mdsplus.results, run.tree, run.pulse
        else:
            signals[name] = Missing(f"{source.analysis} has no result for this shot")
            continue
        query = Query(source.expression, source.axes, source.time_base)
        requests[name] = Request(facility.mdsplus.name_of(server), tree, pulse, query)
    signals |= read(requests)
    return {name: _with_stated_units(signals[name], source) for name, source in sources.items()}


def require(sources: Mapping[str, Source], signals: Signals) -> None:
    lacking = [
        f"{name} ({sources[name].expression}): {signal.reason.rstrip('.')}"
        for name, signal in signals.items()
        if isinstance(signal, Missing) and not sources[name].optional
    ]
    if lacking:
        more = f"; and {len(lacking) - _NAMED_IN_AN_ERROR} more" if len(lacking) > _NAMED_IN_AN_ERROR else ""
        raise PermanentError(f"Required input is missing. {'; '.join(lacking[:_NAMED_IN_AN_ERROR])}{more}.")


def _with_stated_units(signal: Signal | Missing, source: Source) -> Signal | Missing:
    if isinstance(signal, Missing) or (source.units is None and not source.axis_units):
        return signal
    stated = zip_longest(signal.axes, source.axis_units[: len(signal.axes)])
    axes = tuple(replace(axis, units=units or axis.units) for axis, units in stated)
    return Signal(signal.data, signal.units if source.units is None else source.units, axes)
