"""Green functions: the flux and field that an ampere in a ring makes (Lao et al. 1985)."""

from collections.abc import Callable

import numpy as np
from scipy.special import ellipe, ellipkm1

from codes.efit.engine.grid import MU0, Array, Grid
from codes.efit.engine.machine import Conductors, Machine, Probes

Kernel = Callable[[Array, Array], Array]
"""From filaments' places and observers, each along the last axis, to the observers' readings."""

_CLOSEST_M2 = 1e-10
_PROBE_GAUSS_POINTS = 8
# EFUND cuts a ring into 17 × 17 filaments. Doing the same beside a ring keeps its small error in flux loops.
_NEAR_FILAMENTS = 17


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
    return far, near, ellipkm1(near / far), ellipe(1 - near / far)


def conductor_tables(machine: Machine, grid: Grid, conductors: list[Conductors]) -> dict[str, Array]:
    """For each circuit, what the loops and probes read and the flux at each node."""
    nodes = np.column_stack([grid.node_r, grid.node_z])
    samples, weights = _probe_samples(machine.probes)

    def table(kernel: Kernel, observers: Array) -> Array:
        return np.vstack([_circuits(kernel, rings, observers) for rings in conductors])

    probes = table(field, samples.reshape(-1, 4))
    probes = probes.reshape(len(probes), *samples.shape[:2]) @ weights
    return {"signals": np.hstack([table(flux, machine.loops_m), probes]), "flux": table(flux, nodes)}


def plasma_tables(machine: Machine, grid: Grid) -> dict[str, Array]:
    """For each node, what the loops and probes read and the flux along the grid's floor."""
    nodes = np.column_stack([grid.node_r, grid.node_z])[:, None]
    samples, weights = _probe_samples(machine.probes)
    probes = [field(nodes, probe) @ weights for probe in samples]
    signals = np.column_stack([flux(nodes, machine.loops_m), *probes])
    floor = flux(nodes, nodes[: len(grid.r), 0])
    # Every iteration reads these two, which in single precision stay in the processor's cache.
    return {"signals": signals.astype(np.float32), "floor": floor.astype(np.float32)}


def _probe_samples(probes: Probes) -> tuple[Array, Array]:
    many = probes.samples > _PROBE_GAUSS_POINTS
    along, weights = _gauss(_PROBE_GAUSS_POINTS) if many else _midpoints(probes.samples)
    places = probes.centres_m[:, None] + along[:, None] * probes.spans_m[:, None]
    directions = np.broadcast_to(probes.directions[:, None], places.shape)
    return np.concatenate([places, directions], axis=2), weights


def _circuits(kernel: Kernel, conductors: Conductors, observers: Array) -> Array:
    rules = [_square(*rule) for rule in (_midpoints(_NEAR_FILAMENTS), _gauss(3), _gauss(2))]
    table = np.empty((len(conductors.centres_m), len(observers)))
    for row, centre, sides in zip(table, conductors.centres_m, conductors.sides_m, strict=True):
        distance = np.hypot(*(observers[:, :2] - centre).T)
        zone = np.digitize(distance, np.array([2.5, 10]) * np.hypot(*sides.T).max())
        for index, (places, weights) in enumerate(rules):
            row[zone == index] = kernel(centre + places @ sides, observers[zone == index, None]) @ weights
    return conductors.turns @ table


def _gauss(count: int) -> tuple[Array, Array]:
    places, weights = np.polynomial.legendre.leggauss(count)
    return places / 2, weights / 2


def _midpoints(count: int) -> tuple[Array, Array]:
    return (np.arange(count) + 0.5) / count - 0.5, np.full(count, 1 / count)


def _square(places: Array, weights: Array) -> tuple[Array, Array]:
    return np.stack(np.meshgrid(places, places), axis=2).reshape(-1, 2), np.outer(weights, weights).ravel()
