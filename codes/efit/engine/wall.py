"""The limiter: the wall that bounds the plasma, from `lim.dat` or the k-file."""

import re

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array, Grid, Mask, Points

MOST_POINTS = 5000
_SAMPLES = 700


def read_outline(content: bytes, shot: int) -> Array:
    """`lim.dat` lists outlines from the newest down, each after its first shot and its number of points."""
    lines = [line for line in content.decode("utf-8-sig", "replace").splitlines() if line.strip()]
    start = 0
    try:
        while start < len(lines):
            first_shot, count = map(int, lines[start].replace(",", " ").split()[:2])
            block = lines[start + 1 : start + 1 + count]
            if count < 3 or len(block) < count:
                raise InputError(f"lim.dat's outline for shot {first_shot} has too few points")
            if first_shot <= shot:
                # In its fixed columns a minus sign may touch the number before it.
                rows = (re.sub(r"(?<=\d)(?=-)|,", " ", row).upper().replace("D", "E") for row in block)
                return np.array([row.split()[:2] for row in rows], float).reshape(count, 2)
            start += count + 1
    except ValueError:
        raise InputError(
            f"lim.dat cannot be read in the block that starts {lines[start].strip()!r}"
        ) from None
    raise InputError(f"lim.dat has no outline for shot {shot}")


class Wall:
    def __init__(self, grid: Grid, outline_m: Array) -> None:
        if not (3 <= len(outline_m) <= MOST_POINTS and np.isfinite(outline_m).all()):
            raise InputError(f"The limiter must have from 3 to {MOST_POINTS} points, all finite")
        is_closed = (outline_m[0] == outline_m[-1]).all()
        self.outline_m = outline_m if is_closed else np.vstack([outline_m, outline_m[:1]])
        corners = outline_m[(outline_m != np.roll(outline_m, -1, axis=0)).any(axis=1)]
        self.corners_m = np.vstack([corners, corners[:1]])
        """A closed polygon with no side of zero length."""
        self.inside: Mask = self.contains(grid.node_r, grid.node_z).reshape(grid.shape)
        self.inside[[0, -1]] = self.inside[:, [0, -1]] = False
        if not self.inside.any():
            raise InputError("The limiter encloses none of the grid")

        along = np.append(0, np.cumsum(np.hypot(*np.diff(self.corners_m, axis=0).T)))
        places = np.sort(np.append(along[:-1], (np.arange(_SAMPLES) + 0.5) * along[-1] / _SAMPLES))
        r, z = (np.interp(places, along, coordinate) for coordinate in self.corners_m.T)
        self.r, self.z = r.clip(grid.r[0], grid.r[-1]), z.clip(grid.z[0], grid.z[-1])
        self.is_off_grid: Mask = (self.r != r) | (self.z != z)
        self.points = Points(grid, self.r, self.z)

    def contains(self, r: Array, z: Array) -> Mask:
        """By the parity of the sides that a line going outwards from each point crosses."""
        (r1, z1), (r2, z2) = self.corners_m[:-1].T, self.corners_m[1:].T
        r, z = r[:, None], z[:, None]
        is_left = ((r2 - r1) * (z - z1) > (z2 - z1) * (r - r1)) == (z2 > z1)
        odd: Mask = (((z1 > z) != (z2 > z)) & is_left).sum(axis=1) % 2 == 1
        return odd

    def distances_m(self, boundary_m: Array) -> Array:
        """From each side to a closed curve inside."""
        from_corners = _squared_distances(self.corners_m, boundary_m).min(axis=1)
        from_curve = _squared_distances(boundary_m, self.corners_m).min(axis=0)
        distances: Array = np.sqrt(np.minimum.reduce([from_curve, from_corners[:-1], from_corners[1:]]))
        return distances


def _squared_distances(points: Array, polygon: Array) -> Array:
    side_r, side_z = np.diff(polygon, axis=0).T
    r, z = points[:, :1] - polygon[:-1, 0], points[:, 1:] - polygon[:-1, 1]
    along = ((r * side_r + z * side_z) / (side_r**2 + side_z**2)).clip(0, 1)
    squares: Array = (r - along * side_r) ** 2 + (z - along * side_z) ** 2
    return squares
