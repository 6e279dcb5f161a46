"""A run's inputs as TRANSP takes them: a namelist, and the ufiles that its PRExxx and EXTxxx name."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from codes import units
from codes.transp.engine.grid import Array
from codes.transp.formats.namelist import read_namelist
from codes.transp.formats.ufile import Quantity, Scalar, read_ufile
from codes.transp.interpolation import resample
from connectors.errors import PermanentError


class UnaccountedError(PermanentError):
    """The namelist asks for something that is missing or has no model here."""


@dataclass(frozen=True)
class Series:
    """A ufile's function with time as its first index and every axis ascending."""

    file: str
    times_s: Array
    values: Array
    axes: tuple[Array, ...] = ()
    """Those after time."""
    scalars: tuple[Scalar, ...] = ()

    def at(self, times_s: Array) -> Array:
        """Linear between samples and flat beyond them, as in TRANSP."""
        return resample(self.times_s, self.values, times_s)

    def mean(self, starts_s: Array, ends_s: Array) -> Array:
        """The exact mean over each interval, so that a modulated power does not alias."""
        return (self._integral(ends_s) - self._integral(starts_s)) / (ends_s - starts_s)

    def channel(self, index: int) -> "Series":
        return replace(self, values=self.values[:, index], axes=())

    def _integral(self, times_s: Array) -> Array:
        steps = np.diff(self.times_s) * (self.values[1:] + self.values[:-1]) / 2
        before = np.maximum(np.searchsorted(self.times_s, times_s, side="right") - 1, 0)
        inside = np.clip(times_s, self.times_s[0], self.times_s[-1])
        value = self.at(times_s)
        rest = (inside - self.times_s[before]) * (self.values[before] + value) / 2
        return np.asarray(np.append(0, np.cumsum(steps))[before] + rest + (times_s - inside) * value)


class Bundle:
    def __init__(self, namelist_path: Path) -> None:
        self.namelist_path = namelist_path
        self.notes: list[str] = []
        """Sentences on what was assumed."""
        self._namelist = read_namelist(namelist_path)
        self._series: dict[str, Series] = {}
        self._wanted: set[str] = set()

    def flag(self, name: str, default: bool = False, index: int = 0) -> bool:
        return bool(self._element(name, index, default, (bool,), "T or F"))

    def number(self, name: str, default: float | None = None, index: int = 0) -> float:
        """A number, or the element of an array that is `index` places after the first."""
        return float(self._element(name, index, default, (int, float), "a number"))

    def count(self, name: str, default: int | None, limits: tuple[int, int]) -> int:
        value = self.number(name, default)
        if not (value.is_integer() and limits[0] <= value <= limits[1]):
            raise UnaccountedError(f"{name} must be a whole number from {limits[0]} to {limits[1]}")
        return int(value)

    def text(self, name: str) -> str:
        return str(self._element(name, 0, "", (str,), "text in quotes")).strip()

    def length(self, name: str) -> int:
        """How many elements the namelist gives."""
        return len(self._elements(name))

    def names_ufile(self, trigraph: str) -> bool:
        return bool(self.text("EXT" + trigraph))

    def series(self, trigraph: str, transp_units: str, to_units: str, ranks: tuple[int, ...]) -> Series:
        """A ufile in `to_units`. Its label gives its units; where that is blank they are TRANSP's."""
        self._wanted.add(trigraph)
        if trigraph not in self._series:
            self._series[trigraph] = self._read(self._path(trigraph), transp_units, to_units, ranks)
        return self._series[trigraph]

    def unread(self) -> list[str]:
        """The trigraphs of the ufiles that the namelist names and nothing has asked for."""
        named = [key[3:].upper() for key in self._namelist.values if key.startswith("ext") and len(key) == 6]
        return [name for name in named if name not in self._wanted and self.length("PRE" + name)]

    def _elements(self, name: str) -> list[Any]:
        value = self._namelist.values.get(name.lower())
        end_s = self._namelist.values.get("ftime")
        for time_s, changes in self._namelist.updates.items():
            in_run = not isinstance(end_s, int | float) or time_s <= end_s
            if in_run and changes.get(name.lower(), value) != value:
                raise UnaccountedError(f"~update_time changes {name} at {time_s:g} s, which is not supported")
        return value if isinstance(value, list) else [] if value is None else [value]

    def _element(self, name: str, index: int, default: Any, kinds: tuple[type, ...], kind: str) -> Any:
        elements = self._elements(name)
        value = elements[index] if index < len(elements) else None
        label = f"{name}({index + 1})" if index else name
        if value is None and default is None:
            raise UnaccountedError(f"the namelist does not set {label}")
        if value is not None and type(value) not in kinds:
            raise PermanentError(f"{label} in the namelist must be {kind}, not {value!r}")
        return default if value is None else value

    @cached_property
    def _folder(self) -> Path:
        beside = self.namelist_path.parent
        folder = beside / self.text("INPUTDIR")
        if os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises under another user's home
            return folder
        self.notes.append(
            f"INPUTDIR {folder} is not a folder here, so the ufiles beside the namelist are used."
        )
        return beside

    def _path(self, trigraph: str) -> Path:
        if not self.names_ufile(trigraph):
            raise UnaccountedError(f"the namelist names no {trigraph} ufile (PRE{trigraph}, EXT{trigraph})")
        shot = self.count("NSHOT", None, (0, 999_999_999))
        wanted = self._folder / f"{self.text('PRE' + trigraph)}{shot}.{self.text('EXT' + trigraph)}"
        spellings = (wanted.name.lower(), wanted.name.lower() + ".gz")
        for path in (wanted, *sorted(p for p in wanted.parent.glob("*") if p.name.lower() in spellings)):
            if path.is_file():
                return path
        raise UnaccountedError(f"{wanted.name}, which the namelist names as its {trigraph} ufile, is missing")

    def _read(self, path: Path, transp_units: str, to_units: str, ranks: tuple[int, ...]) -> Series:
        ufile = read_ufile(path)
        if ufile.function is None or len(ufile.axes) not in ranks or not ufile.function.values.size:
            raise PermanentError(f"{path.name} needs data on {' or '.join(map(str, ranks))} axes")
        time = next((i for i, axis in enumerate(ufile.axes) if _is_time(axis)), 0)
        axes = [ufile.axes[time].values, *(axis.values for i, axis in enumerate(ufile.axes) if i != time)]
        values = np.moveaxis(ufile.function.values, time, 0)
        try:
            axes[0] = units.convert(axes[0], _units(ufile.axes[time], "s"), "s")
            if to_units:
                values = units.convert(values, _units(ufile.function, transp_units), to_units)
        except PermanentError as error:
            raise PermanentError(f"{path.name}: {error}") from None
        for i, axis in enumerate(axes):
            if axis[0] > axis[-1]:
                axes[i], values = axis[::-1], np.flip(values, i)
        # Seven digits can round two fast samples to one time.
        if (np.diff(axes[0]) < 0).any():
            raise PermanentError(f"{path.name}: the points of time are out of order")
        if any((np.diff(axis) <= 0).any() for axis in axes[1:]):
            raise PermanentError(f"{path.name}: the points of an axis are out of order")
        kept = (axes[0] >= self.number("TLIM1", -np.inf)) & (axes[0] <= self.number("TLIM2", np.inf))
        if not kept.any():
            raise PermanentError(f"{path.name} has no data between TLIM1 and TLIM2")
        return Series(path.name, axes[0][kept], values[kept], tuple(axes[1:]), ufile.scalars)


def _units(quantity: Quantity, transp_units: str) -> str:
    """Those in their columns, else those that end the name, as in `Te (keV)`, else TRANSP's."""
    if quantity.units:
        return quantity.units
    *name, last = quantity.name.split() or [""]
    last = last.strip("()[]")
    return last if name and units.is_convertible(last, transp_units) else transp_units


def _is_time(axis: Quantity) -> bool:
    return units.is_convertible(axis.units, "s") or "time" in axis.name.lower()
