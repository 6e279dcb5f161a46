"""Green functions: the flux and field that an ampere in a ring makes (Lao et al. 1985)."""

from collections.abc import Callable

import numpy as np
from scipy.special import ellipe, ellipkm1

from codes.efit.engine.grid import MU0, Array, Grid
from codes.efit.engine.machine import Conductors, Machine, Probes

Kernel = Callable[[Array, Array], Array]
"""From filaments' places and observers, each along the last axis, to the observers' readings."""

_CLOSEST_M2 = 1e-10
_PROBE_POINTS_BESIDE, _PROBE_POINTS_AFAR = 8, 3
_PROBE_NEIGHBOURHOOD = 3
"""In lengths of the probe."""
# EFUND cuts a ring into 17 × 17 filaments. Doing the same keeps its small error in the loops beside a coil.
_FILAMENTS = (17, 6, 4, 3, 2)
_ZONES = np.array([1.1, 2, 4, 14])
"""The distances, in a ring's longer side, at which each coarser rule takes over."""


def flux(source: Array, observer: Array) -> Array:
    """In Wb/rad."""
    far, near, k, e = _elliptic(source, observer)
    result: Array = MU0 / (2 * np.pi) * np.sqrt(far) * ((1 + near / far) / 2 * k - e)
    return result


def field(source: Array, observer: Array) -> Array:
    """In T. An observer is R, Z and the two components of its direction."""
    far, near, k, e = _elliptic(source, observer)
    a, r, z = source[..., 0], observer[..., 0], observer[..., 1] - source[..., 1]
    radial = z / r * ((a * a + r * r + z * z) / near * e - k)
    vertical = (a * a - r * r - z * z) / near * e + k
    result: Array = MU0 / (2 * np.pi) * (radial * observer[..., 2] + vertical * observer[..., 3])
    return result / np.sqrt(far)


def _elliptic(source: Array, observer: Array) -> tuple[Array, Array, Array, Array]:
    a, r, z = source[..., 0], observer[..., 0], observer[..., 1] - source[..., 1]
    near = np.maximum((a - r) ** 2 + z * z, _CLOSEST_M2)
    far = near + 4 * a * r
    ratio = near / far
    return far, near, ellipkm1(ratio), ellipe(1 - ratio)


def conductor_tables(machine: Machine, grid: Grid, conductors: list[Conductors]) -> dict[str, Array]:
    """For each circuit, what the loops and probes read and the flux at each node."""
    nodes = np.column_stack([grid.node_r, grid.node_z])
    along, weights = _rule(_PROBE_POINTS_BESIDE, machine.probes.samples)
    samples = _probe_samples(machine.probes, along)

    def table(kernel: Kernel, observers: Array) -> Array:
        return np.vstack([_circuits(kernel, rings, observers) for rings in conductors])

    probes = table(field, samples.reshape(-1, 4))
    probes = probes.reshape(len(probes), *samples.shape[:2]) @ weights
    return {"signals": np.hstack([table(flux, machine.loops_m), probes]), "flux": table(flux, nodes)}


def plasma_tables(machine: Machine, grid: Grid) -> dict[str, Array]:
    """For each node, what the loops and probes read and the flux along the grid's floor."""
    nodes, probes = np.column_stack([grid.node_r, grid.node_z]), machine.probes
    distances = np.linalg.norm(nodes - probes.centres_m[:, None], axis=2)
    is_beside = distances < _PROBE_NEIGHBOURHOOD * np.hypot(*probes.spans_m.T)[:, None]
    fields = np.empty(is_beside.shape)
    for zones, points in ((is_beside, _PROBE_POINTS_BESIDE), (~is_beside, _PROBE_POINTS_AFAR)):
        along, weights = _rule(points, probes.samples)
        for row, zone, samples in zip(fields, zones, _probe_samples(probes, along), strict=True):
            row[zone] = weights @ field(nodes[zone], samples[:, None])
    signals = np.vstack([*(flux(nodes, loop) for loop in machine.loops_m), fields])
    floor = np.array([flux(nodes, node) for node in nodes[: len(grid.r)]])
    # Every iteration reads these two, which in single precision stay in the processor's cache.
    return {"signals": signals.T.astype(np.float32, "C"), "floor": floor.T.astype(np.float32, "C")}


def _probe_samples(probes: Probes, along: Array) -> Array:
    places = probes.centres_m[:, None] + along[:, None] * probes.spans_m[:, None]
    return np.concatenate([places, np.broadcast_to(probes.directions[:, None], places.shape)], axis=2)


def _circuits(kernel: Kernel, conductors: Conductors, observers: Array) -> Array:
    rules = [_square(*_rule(points, _FILAMENTS[0])) for points in _FILAMENTS]
    table = np.empty((len(conductors.centres_m), len(observers)))
    for row, centre, sides in zip(table, conductors.centres_m, conductors.sides_m, strict=True):
        squares = (observers[:, 0] - centre[0]) ** 2 + (observers[:, 1] - centre[1]) ** 2
        zones = np.digitize(squares, (_ZONES * np.hypot(*sides.T).max()) ** 2)
        for index, (places, weights) in enumerate(rules):
            if (zone := np.flatnonzero(zones == index)).size:
                row[zone] = weights @ kernel((centre + places @ sides)[:, None], observers[zone])
    return conductors.turns @ table


def _rule(points: int, samples: int) -> tuple[Array, Array]:
    """Places from −½ to ½, and weights, that stand in for the mean over this many evenly spaced samples.

    It is Gauss's rule for that discrete measure, from the Gram polynomials' recurrence.
    """
    k = np.arange(1, min(points, samples))
    beside = k / (2 * samples) * np.sqrt((samples**2 - k**2) / (4 * k**2 - 1))
    places, vectors = np.linalg.eigh(np.diag(beside, -1))
    return places, vectors[0] ** 2


def _square(places: Array, weights: Array) -> tuple[Array, Array]:
    return np.stack(np.meshgrid(places, places), axis=2).reshape(-1, 2), np.outer(weights, weights).ravel()
