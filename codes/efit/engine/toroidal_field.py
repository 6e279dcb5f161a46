"""What the profiles' coefficients mean for the toroidal field: F, q on the axis and the diamagnetic flux."""

import numpy as np

from codes.efit.engine.grid import MU0, Array
from codes.efit.engine.problem import Problem
from codes.efit.engine.topology import Plasma


def poloidal_current_tm(problem: Problem, plasma: Plasma, coefficients: Array, psi_n: Array) -> Array:
    """F, which is R times the toroidal field."""
    basis, edge = problem.basis, problem.edge_f_tm
    scale = 2 * MU0 * problem.sign * plasma.depth / problem.model.grid.cell_m2
    square = edge**2 + scale * (coefficients * (1 - basis.is_pressure)) @ basis.integrals(psi_n)
    return np.copysign(np.sqrt(np.where(square > 0, square, edge**2)), edge)


def inverse_axis_q(problem: Problem, plasma: Plasma, coefficients: Array) -> Array:
    """Each term's share of 1/q on the axis, signed as the current: μ₀ j R² κ / (F (1 + κ²))."""
    centre, r, kappa = np.zeros(1), plasma.axis.r, axis_elongation(plasma)
    density = problem.basis.currents(centre, np.array([r]))
    f_tm = abs(poloidal_current_tm(problem, plasma, coefficients, centre)[0])
    shares: Array = density[:, 0] / problem.model.grid.cell_m2 * MU0 * r**2 * kappa / (1 + kappa**2) / f_tm
    return shares


def axis_elongation(plasma: Plasma) -> float:
    """The ratio of the principal axes, with the more upright one on top."""
    axis = plasma.axis
    split = np.copysign(np.hypot(axis.d_rr - axis.d_zz, 2 * axis.d_rz), axis.d_rr - axis.d_zz)
    return float(np.sqrt((axis.d_rr + axis.d_zz + split) / (axis.d_rr + axis.d_zz - split)))


def diamagnetic_response(problem: Problem, plasma: Plasma) -> Array:
    """The toroidal flux that each term adds to the vacuum's, to first order in the change of F."""
    basis = problem.basis
    sums = basis.integrals(plasma.psi_n) @ (1 / problem.model.grid.node_r.take(plasma.nodes))
    response: Array = sums * (1 - basis.is_pressure) * MU0 * problem.sign * plasma.depth / problem.edge_f_tm
    return response
