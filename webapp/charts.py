"""Charts as plain data. `chart.html` puts them on a page, and `charts.js` draws them in its colours."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

MOST_POINTS = 2000


class Line(BaseModel):
    name: str
    x: list[float | None]
    y: list[float | None]
    """A null breaks the line."""
    colour: int | None = 0
    """Its place in the palette, which also chooses its dashes; null for the text's colour."""
    style: Literal["line", "thin", "dots"] = "line"


class Chart(BaseModel):
    title: str
    x_label: str = ""
    y_label: str = ""
    lines: list[Line]
    to_scale: bool = False
    """Both axes are lengths."""
    cursor: float | None = None
    """Where to draw an upright line."""


def line(name: str, x: ArrayLike, y: ArrayLike, *, most: int | None = MOST_POINTS, **look: Any) -> Line:
    """Past `most` points, each stretch keeps its lowest and highest, so that no spike is lost."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = _extremes(y, most // 2) if most and len(y) > most else slice(None)
    return Line(name=name, x=_listed(x[kept], 9), y=_listed(y[kept], 6), **look)


def _extremes(y: NDArray[Any], stretches: int) -> NDArray[np.intp]:
    length = -(-len(y) // stretches)
    rows = np.pad(y, (0, -len(y) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(rows))
    lowest = np.where(np.isnan(rows), np.inf, rows).argmin(axis=1)
    highest = np.where(np.isnan(rows), -np.inf, rows).argmax(axis=1)
    return np.unique(np.concatenate([starts + lowest, starts + highest]))


def _listed(values: NDArray[Any], digits: int) -> list[float | None]:
    finite = np.isfinite(values).tolist()
    return [float(f"{v:.{digits}g}") if ok else None for v, ok in zip(values.tolist(), finite, strict=True)]
