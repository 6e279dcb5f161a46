"""What a code's result should look like on a page. Paths are those of its tree model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from connectors.signals import TreeModel

_MOST_PLOTS = 24


@dataclass(frozen=True)
class FluxMap:
    """The nodes from which flux surfaces are drawn. All but the wall have a row for each time."""

    flux: str
    """Over R, Z and time."""
    axis_flux: str
    boundary_flux: str
    axis_r: str
    axis_z: str
    boundary_r: str
    boundary_z: str
    wall: str
    """Rows of R and Z."""


@dataclass(frozen=True)
class Display:
    plots: Mapping[str, str]
    """Nodes by title, the main ones first. One axis makes a trace; two, of which time is last, a profile."""
    radius: str = ""
    """What to call the profiles' first axis, where it has no units."""
    flux_map: FluxMap | None = None
    quality: Mapping[str, str] = field(default_factory=dict)
    """Labels for the keys of a result's quality, in the order in which to show them."""


def every_signal(model: TreeModel) -> Display:
    paths = [path for path, usage in model.nodes.items() if usage in ("signal", "any")]
    return Display({path.lstrip(".:"): path for path in paths[:_MOST_PLOTS]})
