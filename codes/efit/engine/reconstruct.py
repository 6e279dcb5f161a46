"""The Picard iteration, which fits currents to surfaces and finds the surfaces of those currents, by turns.

It starts and stops by EFIT's rules. A fit that is stopped early, or that creeps vertically for want of
FITDELZ, then ends where EFIT's does.
"""

import contextlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from codes.efit.engine.errors import NoEquilibriumError
from codes.efit.engine.fit import Fit, Solution
from codes.efit.engine.grid import Array
from codes.efit.engine.problem import Problem
from codes.efit.engine.start import Ellipse, first_solution, given_ellipse, measured_ellipse
from codes.efit.engine.topology import Plasma, find_plasma

_FIRST_SHIFT = 3
_FEWEST_ITERATIONS = 8
_STALLED_CHI_SQUARE = 0.1
_LOST_ERROR = 0.1
_UNSETTLED_ERROR = 0.01
_HOPELESS_MISFIT = 10
"""χ² for each channel, where a good fit has about 1."""


class Step(NamedTuple):
    chi_square: float
    error: float
    """The largest change of flux, over the flux between the axis and the boundary."""
    axis_z_m: float
    shift_m: float


@dataclass(frozen=True, eq=False)
class Equilibrium:
    problem: Problem
    solution: Solution
    psi: Array
    """In Wb/rad, rising towards a positive current."""
    plasma: Plasma | None
    steps: list[Step]
    has_converged: bool = True

    @property
    def chi_square(self) -> float:
        return self.problem.measurements.chi_square(self.solution.computed)


def reconstruct(problem: Problem) -> Equilibrium:
    fit = Fit(problem)
    if problem.is_vacuum:
        solution = fit.coils_alone(np.zeros(problem.model.grid.shape), ("loops", "probes", "f_coils"))
        return Equilibrium(problem, _finished(problem, fit, solution), fit.external_flux(solution), None, [])
    equilibrium = _from_either_start(problem, fit)
    channels = np.count_nonzero(problem.measurements.weights)
    if (
        equilibrium.steps[-1].error > _UNSETTLED_ERROR
        and equilibrium.chi_square > _HOPELESS_MISFIT * channels
    ):
        raise NoEquilibriumError(
            f"No equilibrium fits the measurements: chi squared is {equilibrium.chi_square:.3g} "
            f"on {channels} channels, and the flux does not settle"
        )
    return equilibrium


def _from_either_start(problem: Problem, fit: Fit) -> Equilibrium:
    first = None
    with contextlib.suppress(NoEquilibriumError):
        first = _iterate(problem, fit, given_ellipse(problem))
        if first.steps[-1].error <= _LOST_ERROR or first.has_converged:
            return first
    # The k-file's ellipse may be far from a small plasma, or be the default on another machine.
    try:
        second = _iterate(problem, fit, measured_ellipse(problem, fit))
    except NoEquilibriumError:
        if first is None:
            raise
        return first
    return second if first is None or second.has_converged else first


def _iterate(problem: Problem, fit: Fit, ellipse: Ellipse) -> Equilibrium:
    options, model, sign = problem.options, problem.model, problem.sign
    solution = first_solution(problem, fit, ellipse)
    chi_square = problem.measurements.chi_square(solution.computed)
    psi = np.zeros(model.grid.shape)
    centre_m = ellipse.r_m, ellipse.z_m
    steps: list[Step] = []
    while True:
        change = model.plasma_flux(solution.current_a) + fit.external_flux(solution) - psi
        if solution.shift_m and options["ifitdelz"] == 1:
            change += solution.shift_m * model.grid.d_dz(psi)
        psi = psi + change * (options["relax"] if steps else 1)
        plasma = find_plasma(model.grid, problem.wall, sign * psi, centre_m)
        centre_m = plasma.axis.r, plasma.axis.z
        error = float(np.abs(change).max()) / plasma.depth
        steps.append(Step(chi_square, error, plasma.axis.z, solution.shift_m))
        has_converged = error <= options["error"] and chi_square <= options["saimin"]
        if has_converged or len(steps) > abs(options["mxiter"]):
            break

        may_shift = len(steps) >= _FIRST_SHIFT and error <= options["errdelz"]
        better = fit(plasma, solution, with_shift=bool(options["fitdelz"]) and may_shift)
        chi_square = problem.measurements.chi_square(better.computed)
        if has_converged := _has_stalled(problem, steps, chi_square):
            break
        solution = better
    return Equilibrium(problem, _finished(problem, fit, solution), psi, plasma, steps, has_converged)


def _has_stalled(problem: Problem, steps: list[Step], next_chi_square: float) -> bool:
    options, last = problem.options, steps[-1]
    return (
        options["iconvr"] == 2
        and len(steps) >= _FEWEST_ITERATIONS
        and last.error <= options["errmin"]
        and last.chi_square - _STALLED_CHI_SQUARE <= next_chi_square <= options["saicon"]
    )


def _finished(problem: Problem, fit: Fit, solution: Solution) -> Solution:
    """With the readings of the currents as they finally flow: shifted, and with the vessel's in the total."""
    computed = fit.readings(solution.sources, solution.current_a)
    computed[problem.measurements.rows["current"]] += problem.vessel_a.sum()
    computed[-1] = solution.computed[-1]
    return replace(solution, computed=computed)
