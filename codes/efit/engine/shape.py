"""The boundary's shape, its gaps to the wall and its X-points, as the a-file has them: lengths in cm."""

import numpy as np

from codes.efit.engine.grid import Array, Null, Points
from codes.efit.engine.problem import Problem
from codes.efit.engine.topology import Plasma, find_saddles, in_sight

_NO_X_POINT_CM = -999.0
_NO_SECOND_SEPARATRIX_CM = 40.0
_DOUBLE_NULL_CM = 0.25
_TOUCHING_CM = 0.1
_SECTORS = {"gapin": "IN", "gapout": "OUT", "gaptop": "TOP", "gapbot": "BOT"}


def describe_shape(problem: Problem, plasma: Plasma, boundary_m: Array) -> tuple[dict[str, float], str]:
    """The quantities, and LIMLOC: what bounds the plasma."""
    r, z = boundary_m[:-1].T * 100
    corners = np.array([corner[:2] for corner in plasma.corners]).reshape(-1, 2) * 100
    (inner, _), (outer, _) = _extreme(r, z, -1, corners), _extreme(r, z, 1, corners)
    (bottom, bottom_r), (top, top_r) = (_extreme(z, r, side, corners[:, ::-1]) for side in (-1, 1))
    centre_r, centre_z, radius = (inner + outer) / 2, (bottom + top) / 2, (outer - inner) / 2
    gaps = _gaps_cm(problem, boundary_m)
    shape = gaps | {
        "rcntr": centre_r,
        "zcntr": centre_z,
        "aminor": radius,
        "elong": (top - bottom) / (2 * radius),
        "utri": (centre_r - top_r) / radius,
        "ltri": (centre_r - bottom_r) / radius,
        "drsep": _NO_SECOND_SEPARATRIX_CM,
    }
    lower, upper = _x_points(problem, plasma)
    for number, null in enumerate((lower, upper), 1):
        place = (null.r * 100, null.z * 100) if null else (_NO_X_POINT_CM, _NO_X_POINT_CM)
        shape[f"rseps{number}"], shape[f"zseps{number}"] = place
    if not plasma.is_diverted:
        return shape, _touched_sector(plasma, gaps, shape["elong"])

    for letter, null in (("d", lower), ("u", upper)):
        for side, (strike_r, strike_z) in (_strike_points(problem, plasma, null) if null else {}).items():
            shape |= {f"rvs{side}{letter}": strike_r * 100, f"zvs{side}{letter}": strike_z * 100}
    is_upper = plasma.contact_m[1] > plasma.axis.z
    if lower and upper:
        midplane = Points(problem.model.grid, np.array([outer / 100]), np.array([centre_z / 100]))
        shape["drsep"] = 100 * abs(
            (upper.psi - lower.psi) / midplane.values_and_slopes(plasma.flux)[1].item()
        )
    limloc = "DN" if shape["drsep"] < _DOUBLE_NULL_CM else "SNT" if is_upper else "SNB"
    shape["drsep"] *= 1 if is_upper else -1
    return shape | {"dsep": min(gaps.values())}, limloc


def _extreme(along: Array, across: Array, side: int, corners: Array) -> tuple[float, float]:
    """A closed curve's farthest point to one side: a corner, or the top of a parabola through three."""
    index = int((side * along).argmax())
    x, y = (values.take([index - 1, index, index + 1], mode="wrap").tolist() for values in (across, along))
    if (np.abs(corners - [y[1], x[1]]).sum(axis=1) < 0.1).any() or (x[0] - x[1]) * (x[2] - x[1]) >= 0:
        return y[1], x[1]
    before, after = (y[1] - y[0]) / (x[1] - x[0]), (y[2] - y[1]) / (x[2] - x[1])
    curvature = (after - before) / (x[2] - x[0])
    offset = -(before + curvature * (x[1] - x[0])) / (2 * curvature) if curvature else 0
    return y[1] - curvature * offset**2, x[1] + offset


def _gaps_cm(problem: Problem, boundary_m: Array) -> dict[str, float]:
    """The least distance to the sides of the wall that lie wholly in each sector. A sector may have none."""
    r, z = problem.wall.corners_m.T
    middle_r, middle_z, half_height = (r.min() + r.max()) / 2, (z.min() + z.max()) / 2, np.ptp(z) / 2
    usual = 0.75 * middle_r, 1.25 * middle_r, middle_z - 0.9 * half_height, middle_z + 0.9 * half_height
    inner, outer, floor, roof = problem.model.machine.wall_sectors_m or usual
    distances = problem.wall.distances_m(boundary_m) * 100
    sectors = zip(_SECTORS, (r < inner, r > outer, z > roof, z < floor), strict=True)
    return {name: float(distances[within[1:] & within[:-1]].min(initial=1e10)) for name, within in sectors}


def _touched_sector(plasma: Plasma, gaps: dict[str, float], elongation: float) -> str:
    """By the gaps, or by direction if the contact is on a side that belongs to no sector."""
    closest = min(gaps, key=gaps.__getitem__)
    if gaps[closest] <= _TOUCHING_CM:
        return _SECTORS[closest]
    r, z = plasma.contact_m[0] - plasma.axis.r, (plasma.contact_m[1] - plasma.axis.z) / elongation
    return max(zip((-r, r, z, -z), _SECTORS.values(), strict=True))[1]


def _x_points(problem: Problem, plasma: Plasma) -> tuple[Null | None, Null | None]:
    """The innermost below and above the axis. Only a limited plasma's may lie outside the wall."""
    wall, axis = problem.wall, plasma.axis
    saddles = find_saddles(plasma.flux, wall.inside, anywhere=not plasma.is_diverted)
    places = np.array([saddle[:3] for saddle in saddles]).reshape(-1, 3)
    counts = in_sight(plasma.flux, axis, places)
    if plasma.is_diverted:
        counts &= wall.contains(places[:, 0], places[:, 1])
    ranked = sorted((s for s, wanted in zip(saddles, counts, strict=True) if wanted), key=lambda s: -s.psi)
    lower, upper = (next((s for s in ranked if (s.z - axis.z) * side > 0), None) for side in (-1, 1))
    return lower, upper


def _strike_points(problem: Problem, plasma: Plasma, null: Null) -> dict[str, Array]:
    """Where the inner (i) and outer (o) legs of an X-point's separatrix meet the wall."""
    wall = problem.wall
    above = wall.points.values(plasma.flux) - null.psi
    before = np.flatnonzero((above > 0) != (np.roll(above, -1) > 0))
    after, places = (before + 1) % len(above), np.column_stack([wall.r, wall.z])
    part = above[before] / (above[before] - above[after])
    legs = places[before] + part[:, None] * (places[after] - places[before]) - null[:2]
    # The flux rises fastest along one line through the X-point, which runs between the legs.
    angle = np.arctan2(2 * null.d_rz, null.d_rr - null.d_zz) / 2
    upward = np.array([np.cos(angle), np.sin(angle)]) * (1 if angle > 0 else -1)
    is_beyond = (legs @ upward) * (upward @ np.subtract(null[:2], plasma.axis[:2])) > 0
    is_outer = legs @ [upward[1], -upward[0]] > 0
    sides = {"i": legs[is_beyond & ~is_outer], "o": legs[is_beyond & is_outer]}
    return {side: ends[np.hypot(*ends.T).argmin()] + null[:2] for side, ends in sides.items() if len(ends)}
