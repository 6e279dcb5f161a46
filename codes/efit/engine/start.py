"""The first guess: a parabolic current in an ellipse."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from codes.efit.engine.errors import NoEquilibriumError
from codes.efit.engine.fit import Fit, Solution
from codes.efit.engine.problem import Problem

# A ZELIP above 1e5 asks for EFIT's estimate of the height: pairs of channels, counted from 1, whose
# differences it weighs in m per T/MA or per Wb/rad/MA.
_ESTIMATE_ABOVE_M = 1e5
_ESTIMATE_PAIRS = (
    ("probes", 37, 43, 1.447310),
    ("probes", 57, 53, 0.692055),
    ("loops", 27, 37, 0.728045),
    ("loops", 2, 11, 2.047150),
)
_ESTIMATE_ELONGATION = 1.5


class Ellipse(NamedTuple):
    r_m: float
    z_m: float
    radius_m: float
    elongation: float


def given_ellipse(problem: Problem) -> Ellipse:
    options, data = problem.options, problem.measurements
    ellipse = Ellipse(options["relip"], options["zelip"], options["aelip"], options["eelip"])
    if ellipse.z_m <= _ESTIMATE_ABOVE_M:
        return ellipse
    moment = 0.0
    for kind, upper, lower, gain in _ESTIMATE_PAIRS:
        weights = data.weights[data.rows[kind]]
        if len(weights) < max(upper, lower) or not weights[upper - 1] * weights[lower - 1]:
            moment = 0.0
            break
        moment += gain * float(data[kind][upper - 1] - data[kind][lower - 1])
    return ellipse._replace(z_m=moment * 1e6 / options["plasma"], elongation=_ESTIMATE_ELONGATION)


def measured_ellipse(problem: Problem, fit: Fit) -> Ellipse:
    """The widest that fits the wall, around the place where one filament best explains the measurements."""
    grid, wall = problem.model.grid, problem.wall
    nodes = np.flatnonzero(wall.inside)
    best = nodes[fit.filament_misfits(nodes).argmin()]
    r, z = float(grid.node_r[best]), float(grid.node_z[best])
    elongation = 1.3
    return Ellipse(r, z, float(np.hypot(wall.r - r, (wall.z - z) / elongation).min()), elongation)


def first_solution(problem: Problem, fit: Fit, ellipse: Ellipse) -> Solution:
    options, grid = problem.options, problem.model.grid
    r, z = grid.r - ellipse.r_m, (grid.z[:, None] - ellipse.z_m) / ellipse.elongation
    psi_n = (r**2 + z**2) / ellipse.radius_m**2
    inside = problem.wall.inside & (psi_n < 1)
    if not inside.any():
        raise NoEquilibriumError("The first guess of the plasma lies outside the limiter")
    profile = inside * np.abs(1 - np.minimum(psi_n, 1) ** options["enp"]) ** options["emp"]
    # BETAP0 is the share of the current that p′ carries at RZERO.
    pressure, poloidal = 1 / options["rzero"], (1 / options["betap0"] - 1) * options["rzero"]
    current = profile * (pressure * grid.r + poloidal / grid.r)
    if options["icinit"] == 1:
        current = problem.wall.inside / grid.r
    scale = options["plasma"] / current.sum()
    solution = fit.coils_alone(current * scale, ("loops", "f_coils"))
    if options["fwtbp"] <= 0:
        return solution
    coefficients, first = np.zeros_like(solution.coefficients), problem.basis.pressure.count
    coefficients[[0, 1, first, first + 1]] = np.array([pressure, -pressure, poloidal, -poloidal]) * scale
    return replace(solution, coefficients=coefficients)
