"""The closed flux surfaces, traced along rays from the axis, and the integrals over them."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from codes.efit.engine.errors import NoEquilibriumError
from codes.efit.engine.grid import Array, Points
from codes.efit.engine.topology import Plasma

RAYS = 128
_SEARCH = np.linspace(0, 1, 14)[1:]
_NEWTON_STEPS = 12
_TOLERANCE_M = 1e-4
_DOUBLE_NULL = 0.004
"""The most that two separatrices may be apart at the outer side, in minor radii, to count as one."""

# Along a ray the flux is smooth even at an X-point, so a polynomial through a few samples tabulates it.
_SAMPLES = (1 - np.cos(np.linspace(0, np.pi, 13))) / 2
_TABLE = np.linspace(0, 1, 97)
_FIT = np.linalg.inv(chebyshev.chebvander(2 * _SAMPLES - 1, len(_SAMPLES) - 1))
_TO_VALUES = chebyshev.chebval(2 * _TABLE - 1, _FIT)
_TO_SLOPES = chebyshev.chebval(2 * _TABLE - 1, 2 * chebyshev.chebder(_FIT))


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Profiles are on evenly spaced normalised flux, from the axis to the boundary."""

    boundary_m: Array
    """Closed and clockwise, from the inner side: a row of R and Z for each point."""
    boundary_field_t: Array
    """The poloidal field's size at each point."""
    volume_m3: Array
    area_m2: float
    area_over_r_m: Array
    """∫ dA / R, which times F is a toroidal flux."""
    q_over_f: Array
    """∮ dl / (2π R² Bp). It is 0 on the axis, where the contour has no length."""


def trace(plasma: Plasma, levels: int) -> Surfaces:
    axis = plasma.axis
    ray_r, ray_z, sweep = _rays(plasma)
    reach = _edge_distances(plasma, ray_r, ray_z)
    ray_r, ray_z, sweep = ray_r * reach, ray_z * reach, sweep * reach**2

    samples = plasma.flux(axis.r + ray_r[:, None] * _SAMPLES, axis.z + ray_z[:, None] * _SAMPLES)
    samples = (axis.psi - samples) / plasma.depth
    # One interpolation serves all rays, laid end to end. The root of ψₙ is nearly linear along each.
    offsets = 2.0 * np.arange(RAYS)[:, None]
    table = (np.sqrt(np.maximum.accumulate(np.abs(samples @ _TO_VALUES), axis=1)) + offsets).ravel()
    wanted = np.sqrt(np.linspace(0, 1, levels)[1:-1]) + offsets
    place = np.interp(wanted, table, np.arange(table.size))
    before = place.astype(np.intp)
    slopes = (samples @ _TO_SLOPES).ravel()
    slope = slopes[before] + (place - before) * (slopes[before + 1] - slopes[before])
    if not (slope > 0).all():
        raise NoEquilibriumError("The flux surfaces are not nested around one axis")
    along = np.column_stack([np.zeros(RAYS), place % len(_TABLE) / (len(_TABLE) - 1), np.ones(RAYS)])

    outward = ray_r[:, None] * along
    sector_m2 = sweep[:, None] * along**2 / 2
    q_over_f = sweep @ (along[:, 1:-1] / ((axis.r + outward[:, 1:-1]) * slope)) / (2 * np.pi * plasma.depth)
    boundary, field = _boundary(plasma, ray_r, ray_z)
    # On a separatrix the integral diverges. Like EFIT's, this sum over the polygon's sides stays finite.
    lengths = np.hypot(*np.diff(boundary, axis=0).T)
    edge = (lengths / (midpoints(field) * midpoints(boundary[:, 0]) ** 2)).sum() / (2 * np.pi)
    # Two-point Gauss quadrature for the weight t along a sector.
    inverse_r = 0.36392 / (axis.r + 0.35505 * outward) + 0.63608 / (axis.r + 0.84495 * outward)
    return Surfaces(
        boundary_m=boundary,
        boundary_field_t=field,
        volume_m3=2 * np.pi * (sector_m2 * (axis.r + 2 / 3 * outward)).sum(axis=0),
        area_m2=float(sector_m2[:, -1].sum()),
        area_over_r_m=(sector_m2 * inverse_r).sum(axis=0),
        q_over_f=np.concatenate([[0], q_over_f, [edge]]),
    )


def midpoints(values: Array) -> Array:
    return (values[1:] + values[:-1]) / 2


def _rays(plasma: Plasma) -> tuple[Array, Array, Array]:
    """Directions, the first through the contact and one through each corner, and each one's angle."""
    axis, grid = plasma.axis, plasma.flux.grid
    half_width, half_height = (np.ptp(nodes.take(plasma.nodes)) / 2 for nodes in (grid.node_r, grid.node_z))
    stretch = (half_height + grid.dz) / (half_width + grid.dr)

    def angle(r: float, z: float) -> float:
        return float(np.arctan2((z - axis.z) / stretch, r - axis.r))

    first, step = angle(*plasma.contact_m), 2 * np.pi / RAYS
    pinned = {0: 0.0, RAYS: 2 * np.pi}
    for corner in plasma.corners:
        turn = (angle(corner.r, corner.z) - first) % (2 * np.pi)
        pinned.setdefault(round(turn / step), turn)
    angles = first + np.interp(np.arange(RAYS + 1), *np.array(sorted(pinned.items())).T)
    gaps = np.diff(angles)
    return np.cos(angles[:-1]), np.sin(angles[:-1]) * stretch, (gaps + np.roll(gaps, 1)) / 2 * stretch


def _edge_distances(plasma: Plasma, ray_r: Array, ray_z: Array) -> Array:
    """How many times its own length each ray must go to meet the boundary."""
    axis, grid = plasma.axis, plasma.flux.grid
    known = np.array([plasma.contact_m, *(corner[:2] for corner in plasma.corners)]) - axis[:2]
    r = np.append(grid.node_r.take(plasma.nodes) - axis.r, known[:, 0])
    z = np.append(grid.node_z.take(plasma.nodes) - axis.z, known[:, 1])
    # A ray ends at a box around the plasma or level with an X-point, beyond which the flux rises again.
    nearness = [ray_r / (r.max() + 2 * grid.dr), ray_r / (r.min() - 2 * grid.dr)]
    nearness += [ray_z / (z.max() + 2 * grid.dz), ray_z / (z.min() - 2 * grid.dz)]
    nearness += [(ray_r * x + ray_z * y) / (x * x + y * y) for x, y in known[1:]]
    search = _SEARCH / np.max(nearness, axis=0)[:, None]
    outside = (
        plasma.flux(axis.r + ray_r[:, None] * search, axis.z + ray_z[:, None] * search) <= plasma.edge_psi
    )
    outside[:, -1] = True
    high = search[np.arange(RAYS), outside.argmax(axis=1)]
    low = high - search[:, 0]
    low[0] = high[0] = np.hypot(*known[0]) / np.hypot(ray_r[0], ray_z[0])

    reach: Array = (low + high) / 2
    for _ in range(_NEWTON_STEPS):
        psi, d_r, d_z = Points(grid, axis.r + ray_r * reach, axis.z + ray_z * reach).values_and_slopes(
            plasma.flux
        )
        low, high = np.where(psi > plasma.edge_psi, (reach, high), (low, reach))
        newton = reach + (psi - plasma.edge_psi) / np.maximum(-d_r * ray_r - d_z * ray_z, 1e-12)
        before, reach = reach, np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        if np.abs(reach - before).max() < _TOLERANCE_M:
            break
    return reach


def _boundary(plasma: Plasma, ray_r: Array, ray_z: Array) -> tuple[Array, Array]:
    order = (ray_r.argmin() - np.arange(RAYS + 1)) % RAYS
    r, z = plasma.axis.r + ray_r[order], plasma.axis.z + ray_z[order]
    if plasma.is_diverted and len(plasma.corners) > 1:
        _join_second_x_point(plasma, r, z)
    _, d_r, d_z = Points(plasma.flux.grid, r, z).values_and_slopes(plasma.flux)
    return np.column_stack([r, z]), np.hypot(d_r, d_z) / r


def _join_second_x_point(plasma: Plasma, r: Array, z: Array) -> None:
    """EFIT draws a double null's boundary through both X-points, and li and βp depend on its length."""
    outer = [int(r.argmax())]
    slope = Points(plasma.flux.grid, r[outer], z[outer]).values_and_slopes(plasma.flux)[1].item()
    for corner in plasma.corners:
        if 0 < plasma.edge_psi - corner.psi <= _DOUBLE_NULL * np.ptp(r) / 2 * abs(slope):
            tip = int(np.hypot(r - corner.r, z - corner.z).argmin())
            if 2 <= tip <= RAYS - 2:
                for values, place in ((r, corner.r), (z, corner.z)):
                    values[tip - 1 : tip + 2] = (
                        (place + values[tip - 2]) / 2,
                        place,
                        (place + values[tip + 2]) / 2,
                    )
