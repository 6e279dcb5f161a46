"""Reads from MDSplus what a run's code says to show of its result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from codes.display import Display
from connectors.errors import PermanentError
from connectors.mdsplus.connection import Connection, Query
from connectors.mdsplus.names import full_path
from connectors.signals import Missing, Signal
from intershot.facility.model import Facility
from intershot.ledger.models import Run
from intershot.mdsplus import Servers

INDEX = "index"


@dataclass(frozen=True)
class Shown:
    """A result's signals. Time is the last axis of each."""

    name: str
    traces: Mapping[str, Signal]
    profiles: Mapping[str, Signal]
    flux: Mapping[str, Signal]
    """By the names of `FluxMap`'s fields; empty if the result has no flux map."""
    radius: str = ""

    @property
    def time(self) -> Signal | None:
        """The times at which there is something to draw besides traces."""
        sliced = [*self.profiles.values(), *([self.flux["flux"]] if self.flux else [])]
        return sliced[-1].axes[-1] if sliced else None


@dataclass(frozen=True)
class _Place:
    tree: str
    pulse: int
    run: Run
    facility: Facility = field(compare=False)


def display_of(facility: Facility, run: Run) -> Display:
    """Runs outlive an analysis that is taken out of the facility file."""
    analysis = facility.analyses.get(run.analysis)
    return analysis.bound_code.display() if analysis else Display({})


def read_result(facility: Facility, run: Run) -> Shown:
    if run.state not in Run.WITH_RESULT or run.pulse is None:
        raise PermanentError(f"{run} has no result.")
    return _read(_Place(run.tree, run.pulse, run, facility))


@lru_cache(maxsize=4)  # A result never changes, and the time slider asks for it again and again.
def _read(place: _Place) -> Shown:
    display = display_of(place.facility, place.run)
    with Servers(place.facility.mdsplus) as servers:
        plots = _with_axes(servers.results, place, display.plots)
        flux = _flux_map(servers.results, place, display)
        if not (plots or flux or servers.results.exists(place.tree, place.pulse)):
            raise PermanentError(f"MDSplus no longer has {place.tree} pulse {place.pulse}.")
    return Shown(
        f"{place.run.shot_id} {place.run.analysis} run {place.run.number}",
        traces={title: signal for title, signal in plots.items() if signal.data.ndim == 1},
        profiles={title: signal for title, signal in plots.items() if signal.data.ndim == 2},
        flux=flux,
        radius=display.radius,
    )


def _flux_map(mdsplus: Connection, place: _Place, display: Display) -> dict[str, Signal]:
    paths = vars(display.flux_map) if display.flux_map else {}
    queries = {name: Query(full_path(path), 3 if name == "flux" else 0) for name, path in paths.items()}
    found = _present(mdsplus.read(place.tree, place.pulse, queries))
    return found if found.keys() >= {"flux", *paths} - {"wall"} else {}


def _with_axes(mdsplus: Connection, place: _Place, paths: Mapping[str, str]) -> dict[str, Signal]:
    """How many axes a node has is known only from its data. One without any is drawn against its index."""

    def read(axes: Mapping[str, int]) -> dict[str, Signal]:
        queries = {title: Query(full_path(paths[title]), count) for title, count in axes.items()}
        return _present(mdsplus.read(place.tree, place.pulse, queries))

    bare = {title: s for title, s in read(dict.fromkeys(paths, 0)).items() if s.data.ndim in (1, 2)}
    whole = read({title: signal.data.ndim for title, signal in bare.items()})
    return {title: with_fitting_axes(whole.get(title, signal)) for title, signal in bare.items()}


def with_fitting_axes(signal: Signal) -> Signal:
    """Sample numbers stand in for each axis that is absent, or is not as long as the data."""
    axes = []
    for index, length in enumerate(reversed(signal.data.shape)):
        fits = index < len(signal.axes) and signal.axes[index].data.shape == (length,)
        axes.append(signal.axes[index] if fits else Signal(np.arange(length), INDEX))
    return replace(signal, axes=tuple(axes))


def _present(signals: Mapping[str, Signal | Missing]) -> dict[str, Signal]:
    return {name: s for name, s in signals.items() if isinstance(s, Signal) and s.data.size}
