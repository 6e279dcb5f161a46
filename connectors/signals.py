"""What MDSplus trees hold, as plain values that codes and the connector share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Signal:
    """Numbers with their units and axes; a scalar is a 0-d array.

    `axes[i]` is MDSplus's `dim_of(i)`, so it runs along numpy's axis `-1 - i`.
    """

    data: NDArray[Any]
    units: str = ""
    axes: tuple["Signal", ...] = ()


@dataclass(frozen=True)
class Missing:
    """Stands where a signal could not be read."""

    reason: str


@dataclass(frozen=True)
class Link:
    """A node that refers to another node of the same tree."""

    path: str


Value = Signal | str | list[str] | Link
Usage = Literal["structure", "signal", "numeric", "text", "any"]


@dataclass(frozen=True)
class TreeModel:
    """A tree's layout. Paths are relative to the top, as `.RESULTS.GEQDSK:RMAXIS`; parents are implied."""

    nodes: Mapping[str, Usage]
    tags: Mapping[str, str] = field(default_factory=dict)
    """The path that each tag names."""
