"""What the demo needs of a simulated machine. The demo itself writes to MDSplus and sends the events."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from connectors.signals import TreeModel, Value


class Machine(Protocol):
    name: str
    """The device's name."""
    tree: str
    """Its raw-data tree."""
    first_shot: int

    @property
    def phases(self) -> Sequence[str]:
        """Its data-ready phases, in the order in which they are announced."""

    def shot_numbers(self) -> Iterator[int]:
        """The shots that it can fire, in order."""

    def tree_model(self) -> TreeModel:
        """The raw-data tree's layout."""

    def data(self, shot: int) -> Mapping[str, Mapping[str, Value]]:
        """The nodes of each of those phases."""

    def install(self, folder: Path) -> Path:
        """Write snap files, templates and tables into `folder`, and give the `link_efit` folder."""

    def analyses(self, folder: Path) -> dict[str, dict[str, Any]]:
        """The facility file's table for each analysis, referring to what `install` wrote into `folder`."""
