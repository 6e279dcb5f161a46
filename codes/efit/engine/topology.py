"""Where the plasma is: its axis, its last closed flux surface and the nodes within.

Flux here is signed so that it falls away from the axis. Every surface is taken to be in sight of the axis,
as it is in any plasma that is not bean-shaped.
"""

import math
from dataclasses import dataclass

import numpy as np

from codes.efit.engine.errors import NoEquilibriumError
from codes.efit.engine.grid import Array, Grid, Indices, Mask, Null, Spline
from codes.efit.engine.wall import Wall

_FEWEST_NODES = 9
_ALONG_SIGHT_LINE = np.array([0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97, 0.995])
_NEAR_EDGE = 0.05
"""An X-point within this much normalised flux of the boundary shapes it."""


@dataclass(frozen=True, eq=False)
class Plasma:
    flux: Spline
    axis: Null
    edge_psi: float
    contact_m: tuple[float, float]
    """The X-point or the point of the wall that the boundary passes through."""
    is_diverted: bool
    corners: list[Null]
    """The X-points on or close to the boundary."""
    nodes: Indices
    psi_n: Array
    """Normalised flux at `nodes`."""

    @property
    def depth(self) -> float:
        return self.axis.psi - self.edge_psi


def find_plasma(grid: Grid, wall: Wall, psi: Array, guess_m: tuple[float, float]) -> Plasma:
    flux = Spline(grid, psi)
    row, column = _summit(grid, wall, psi, guess_m)
    axis = flux.null_near(float(grid.r[column]), float(grid.z[row]))
    if axis is None or axis.is_saddle:
        raise NoEquilibriumError("The flux has no magnetic axis")

    on_wall = wall.points.values(flux)
    around = np.concatenate([on_wall[-1:], on_wall, on_wall[:1]])
    touches = np.flatnonzero((on_wall >= around[:-2]) & (on_wall >= around[2:]))
    saddles = find_saddles(flux, wall.inside)
    candidates = np.array([wall.r[touches], wall.z[touches], on_wall[touches]]).T
    if saddles:
        candidates = np.vstack([[saddle[:3] for saddle in saddles], candidates])
    levels = np.where(in_sight(flux, axis, candidates), candidates[:, 2], -np.inf)
    best = int(levels.argmax())
    r, z, edge_psi = candidates[best].tolist()
    if not -np.inf < levels[best] < axis.psi:
        raise NoEquilibriumError("The flux has no closed surface inside the limiter")
    is_diverted = best < len(saddles)
    if not is_diverted and wall.is_off_grid[touches[best - len(saddles)]]:
        raise NoEquilibriumError("The plasma reaches the edge of the grid")

    depth = axis.psi - edge_psi
    near = edge_psi - _NEAR_EDGE * depth
    corners = [saddle for saddle, level in zip(saddles, levels, strict=False) if level > near]
    enclosed = (psi >= edge_psi) & wall.inside
    # Nodes on either side of an X-point are neighbours, so the private flux beyond it has to be cut off.
    for corner in corners:
        enclosed &= (grid.z[:, None] - corner.z) * (corner.z - axis.z) < (corner.r - grid.r) * (
            corner.r - axis.r
        )
    nodes = _connected(enclosed, row * grid.shape[1] + column)
    if len(nodes) < _FEWEST_NODES:
        raise NoEquilibriumError("The plasma has shrunk to a few cells of the grid")
    psi_n = (axis.psi - psi.take(nodes)) / depth
    if psi.flat[top := nodes[psi_n.argmin()]] > psi[row, column]:
        return find_plasma(grid, wall, psi, (float(grid.node_r[top]), float(grid.node_z[top])))
    return Plasma(flux, axis, edge_psi, (r, z), is_diverted, corners, nodes, psi_n)


def find_saddles(flux: Spline, inside: Mask, anywhere: bool = False) -> list[Null]:
    """The X-points in or beside the wall: a node is near one if the flux rises and falls twice around it."""
    grid, width = flux.grid, flux.grid.shape[1]
    psi = flux.values.ravel()
    start, stop = width + 1, psi.size - width - 1
    # Six neighbours, as in a mesh of triangles, where every saddle then has a node of its own.
    ring = (1, width + 1, width, -1, -width - 1, -width)
    higher = np.array([psi[start + step : stop + step] > psi[start:stop] for step in (*ring, 1)])
    nodes = np.flatnonzero((higher[1:] != higher[:-1]).sum(axis=0, dtype=np.int8) > 2) + start
    has_many_summits = np.count_nonzero(inside.ravel()[start:stop] & ~higher.any(axis=0)) > 1
    saddles: list[Null] = []
    for node in nodes.tolist():
        row, column = divmod(node, width)
        around = slice(max(row - 2, 1), row + 3), slice(max(column - 2, 1), column + 3)
        if not (0 < column < width - 1 and (anywhere or inside[around].any())):
            continue
        null = flux.null_near(float(grid.r[column]), float(grid.z[row]))
        if not (null and null.is_saddle) or any(math.dist(null[:2], seen[:2]) < 1e-3 for seen in saddles):
            continue
        # A hollow current on the way to a fit may have two summits. The pass between them bounds nothing.
        if has_many_summits:
            lobes = flux.values >= null.psi
            lobes[around] = True
            lobes[[0, -1]] = lobes[:, [0, -1]] = False
            if inside.take(_connected(lobes, node)).all():
                continue
        saddles.append(null)
    return saddles


def in_sight(flux: Spline, axis: Null, points: Array) -> Mask:
    """For each row of R, Z and ψ, whether the flux stays above that ψ all the way from the axis."""
    r = axis.r + (points[:, :1] - axis.r) * _ALONG_SIGHT_LINE
    z = axis.z + (points[:, 1:2] - axis.z) * _ALONG_SIGHT_LINE
    clear: Mask = flux(r, z).min(axis=1) >= points[:, 2]
    return clear


def _summit(grid: Grid, wall: Wall, psi: Array, guess_m: tuple[float, float]) -> tuple[int, int]:
    row, column = round((guess_m[1] - grid.z0) / grid.dz), round((guess_m[0] - grid.r0) / grid.dr)
    while 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1] and wall.inside[row, column]:
        up, out = divmod(int(psi[row - 1 : row + 2, column - 1 : column + 2].argmax()), 3)
        if not psi[row + up - 1, column + out - 1] > psi[row, column]:
            return row, column
        row, column = row + up - 1, column + out - 1
    raise NoEquilibriumError("The flux has no magnetic axis inside the limiter")


def _connected(region: Mask, seed: int) -> Indices:
    """A flood fill, with a bit of one integer for each node. The region must not touch the grid's edge."""
    width = region.shape[1]
    allowed = int.from_bytes(np.packbits(region, bitorder="little").tobytes(), "little")
    reached, before = allowed & 1 << seed, 0
    while reached != before:
        before = reached
        reached = allowed & (reached | reached << 1 | reached >> 1 | reached << width | reached >> width)
    packed = np.frombuffer(reached.to_bytes(region.size // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))
