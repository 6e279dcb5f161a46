"""Reads a code's input signals from wherever each is."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest

from codes.protocol import Signals, Source
from connectors.errors import PermanentError
from connectors.mdsplus.connection import Query
from connectors.signals import Missing, Signal
from intershot.facility.model import Facility
from intershot.ledger.models import Run
from intershot.mdsplus import Servers

_NAMED_IN_AN_ERROR = 5


def fetch(
    facility: Facility,
    servers: Servers,
    shot: int,
    sources: Mapping[str, Source],
    upstream: Mapping[str, Run],
) -> Signals:
    """`upstream` are the runs whose results may be read, by analysis. What cannot be read is `Missing`."""
    signals: dict[str, Signal | Missing] = {}
    batches: dict[tuple[str | None, str, int], dict[str, Query]] = defaultdict(dict)
    for name, source in sources.items():
        if source.analysis is None:
            place = (source.server, source.tree or facility.mdsplus.tree, shot)
        elif (run := upstream.get(source.analysis)) and run.pulse:
            place = (facility.mdsplus.results, run.tree, run.pulse)
        else:
            signals[name] = Missing(f"{source.analysis} has no result for this shot")
            continue
        batches[place][name] = Query(source.expression, source.axes, source.time_base)
    for (server, tree, pulse), queries in batches.items():
        signals |= servers[server].read(tree, pulse, queries)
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
