"""The machine's hardware: major radius 1.5 m, minor radius 0.5 m, about 2 T and 1 MA, a lower divertor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from intershot.simulator.tokamak.fields import Array

NAME = "WREN"
MAJOR_RADIUS_M = 1.5
INNER_WALL_M = 0.96
PROBE_LENGTH_M = 0.04
BEAM_ENERGY_KEV = 55.0
BEAM_FRACTIONS = (0.55, 0.3, 0.15)
"""Of a beam's current at the full energy, at half and at a third of it."""
BEAM_TANGENCY_RADII_M = (1.25, 1.05)


class Pack(NamedTuple):
    """A rectangular block of turns."""

    r_m: float
    z_m: float
    width_m: float
    height_m: float


@dataclass(frozen=True)
class Coil:
    name: str
    packs: tuple[Pack, ...]
    turns_per_pack: int

    def filaments(self) -> tuple[Array, Array, Array]:
        """R, Z and turns of thin rings that stand for it: a Gauss rule over each pack."""
        nodes, weights = np.polynomial.legendre.leggauss(3)
        across, along = (grid.ravel() / 2 for grid in np.meshgrid(nodes, nodes))
        r_m = np.concatenate([pack.r_m + pack.width_m * across for pack in self.packs])
        z_m = np.concatenate([pack.z_m + pack.height_m * along for pack in self.packs])
        return (
            r_m,
            z_m,
            np.tile(np.outer(weights, weights).ravel() / 4, len(self.packs)) * self.turns_per_pack,
        )


_UPPER_COILS_M = [(0.78, 0.28), (0.78, 0.84), (1.05, 1.42), (1.62, 1.46), (2.22, 1.02), (2.42, 0.40)]
SHAPING_COILS = tuple(
    Coil(f"PF{number}{side}", (Pack(r_m, sign * z_m, 0.10, 0.14),), 48)
    for side, sign in (("U", 1), ("L", -1))
    for number, (r_m, z_m) in enumerate(_UPPER_COILS_M, 1)
)
SOLENOID = Coil("OH", tuple(Pack(0.58, 0.2 * (row - 8.5), 0.12, 0.2) for row in range(18)), 24)
COILS = (*SHAPING_COILS, SOLENOID)

_UPPER_WALL_M = [
    (INNER_WALL_M, 0.0),
    (INNER_WALL_M, 0.92),
    (1.12, 1.16),
    (1.56, 1.16),
    (1.92, 0.74),
    (2.08, 0.28),
]
LIMITER_M: Array = np.array(_UPPER_WALL_M + [(r_m, -z_m or 0.0) for r_m, z_m in reversed(_UPPER_WALL_M)])
"""R and Z of the wall's corners, clockwise and closed."""


def along_wall(count: int, offset: float = 0.0, behind_m: float = 0.0) -> tuple[Array, Array, Array]:
    """R, Z and the wall's direction at evenly spaced places; `offset` is a part of the spacing."""
    sides = np.diff(LIMITER_M, axis=0)
    corners_m = np.append(0, np.cumsum(np.hypot(*sides.T)))
    places_m = (np.arange(count) + offset) * corners_m[-1] / count
    angle_rad = np.arctan2(sides[:, 1], sides[:, 0])[np.searchsorted(corners_m, places_m, side="right") - 1]
    r_m = np.interp(places_m, corners_m, LIMITER_M[:, 0]) - behind_m * np.sin(angle_rad)
    z_m = np.interp(places_m, corners_m, LIMITER_M[:, 1]) + behind_m * np.cos(angle_rad)
    return r_m, z_m, angle_rad


PROBE_R_M, PROBE_Z_M, PROBE_ANGLE_RAD = along_wall(40, offset=0.5, behind_m=0.03)
LOOP_R_M, LOOP_Z_M, _ = along_wall(24, behind_m=0.05)
PROBES = tuple(f"BP{number:02}" for number in range(1, len(PROBE_R_M) + 1))
LOOPS = tuple(f"FL{number:02}" for number in range(1, len(LOOP_R_M) + 1))
