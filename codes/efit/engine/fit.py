"""The linear step: the currents that best explain the measurements, for given flux surfaces."""

from dataclasses import dataclass

import numpy as np

from codes.efit.engine.grid import Array, Indices
from codes.efit.engine.least_squares import constrained_least_squares, least_squares
from codes.efit.engine.problem import Problem
from codes.efit.engine.topology import Plasma
from codes.efit.engine.toroidal_field import diamagnetic_response, inverse_axis_q
from codes.namelist import array

_STRONG_WEIGHT = 1e3
"""EFIT holds q on the axis, and the likeness of p′ and FF′, to a thousandth."""


@dataclass(frozen=True, eq=False)
class Solution:
    sources: Array
    """Each circuit's current in amperes, then the reference flux."""
    coefficients: Array
    """Of the basis. In EFIT's units, amperes in a cell, since its weights and CONDIN are tuned to those."""
    current_a: Array
    """In the cell of each node of the grid."""
    computed: Array
    """What each channel would read, without the shift."""
    shift_m: float = 0.0
    edge_pressure_pa: float = 0.0


class Fit:
    """The columns are the sources that are free, the basis, the edge pressure and the vertical shift."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        data, options = problem.measurements, problem.options
        signals, self._circuit_flux = problem.model.circuit_tables(with_vessel=problem.vessel_a.size > 0)
        self._sensors = slice(0, data.rows["probes"].stop)
        self._f_coils = slice(0, len(data["f_coils"]))
        coils = len(data["f_coils"]) + len(data["e_coils"])
        e_coils = data["e_coils"] * (options["iecurr"] > 0)
        reference = data["reference"] * options["fitsiref"]
        self._given = np.concatenate([data["f_coils"], e_coils, problem.vessel_a, reference])

        self._response = np.zeros((len(data.values), len(self._given)))
        self._response[self._sensors, :-1] = signals.T
        self._response[self._sensors.stop :][:coils, :coils] = np.eye(coils)
        self._response[data.rows["loops"], -1] = -1
        self._response[data.rows["reference"], -1] = 1

        units = np.zeros(len(self._given))
        units[:coils], units[self._f_coils] = options["iecurr"] == 2, 1
        units[-1] = options["scalesir"] * options["fitsiref"]
        self._free, self._fixed = np.flatnonzero(units), np.where(units, 0, self._given)
        self._units = units[self._free]
        self._used = np.flatnonzero(data.weights)
        self._weights = data.weights[self._used, None]
        self._source_columns = self._response[self._used][:, self._free] * self._units * self._weights
        self._wanted = ((data.values - self._response @ self._fixed) * data.weights)[self._used]
        self._coil_rows, self._coil_targets = self._coil_constraints()

    def external_flux(self, solution: Solution) -> Array:
        return (solution.sources[:-1] @ self._circuit_flux).reshape(self._problem.model.grid.shape)

    def readings(self, sources: Array, current_a: Array) -> Array:
        nodes = np.flatnonzero(current_a != 0)
        return self._response @ sources + self.plasma_response(nodes, current_a.take(nodes)[None])[:, 0]

    def plasma_response(self, nodes: Indices, currents_a: Array) -> Array:
        """Each channel's reading, for each row of currents at these nodes."""
        response = np.zeros((len(self._response), len(currents_a)))
        table = self._problem.model.plasma_signals.take(nodes, axis=0)
        response[self._sensors] = (currents_a.astype(table.dtype) @ table).T
        response[self._problem.measurements.rows["current"]] = currents_a.sum(axis=1)
        return response

    def filament_misfits(self, nodes: Indices) -> Array:
        """The weighted misfit that is left with the whole plasma current at each of these nodes in turn."""
        problem = self._problem
        response = np.zeros((len(self._response), len(nodes)))
        response[self._sensors] = problem.model.plasma_signals[nodes].T * problem.options["plasma"]
        left = self._wanted[:, None] - response[self._used] * self._weights
        left -= self._source_columns @ (np.linalg.pinv(self._source_columns) @ left)
        misfits: Array = (left**2).sum(axis=0)
        return misfits

    def coils_alone(self, current_a: Array, kinds: tuple[str, ...]) -> Solution:
        """Fit only the F-coils, to these kinds of channel, around a given plasma current."""
        problem, data = self._problem, self._problem.measurements
        sources, count = self._given.copy(), self._f_coils.stop
        if problem.options["ifcurr"] <= 0:
            sources[self._f_coils] = 0
            rows = np.r_[tuple(data.rows[kind] for kind in kinds)]
            matrix = self._response[rows, self._f_coils] * data.weights[rows, None]
            wanted = ((data.values - self.readings(sources, current_a)) * data.weights)[rows]
            linked = int(problem.options["kccoils"])
            matrix = np.vstack([matrix, self._coil_rows[:linked, :count]])
            sources[self._f_coils] = least_squares(
                matrix, np.append(wanted, self._coil_targets[:linked]), 1e-6
            )
        coefficients = np.zeros(len(problem.basis.is_pressure))
        return Solution(sources, coefficients, current_a, self.readings(sources, current_a))

    def __call__(self, plasma: Plasma, previous: Solution, with_shift: bool) -> Solution:
        problem = self._problem
        options, basis, grid = problem.options, problem.basis, problem.model.grid
        terms = len(basis.is_pressure)
        r_m = grid.node_r.take(plasma.nodes)
        currents = basis.currents(plasma.psi_n, r_m)
        if with_shift:
            # Moving the surfaces rigidly changes the current by ∂j/∂Z.
            gradient = basis.current_slope(previous.coefficients, plasma.psi_n, r_m)
            gradient *= grid.d_dz(plasma.flux.values).take(plasma.nodes) / -plasma.depth
            currents = np.vstack([currents, gradient * options["scaledz"]])
        response = self.plasma_response(plasma.nodes, currents)
        if options["fwtdlc"] > 0:
            response[-1, :terms] = diamagnetic_response(problem, plasma)

        rows, targets = self._profile_constraints(plasma, previous.coefficients)
        free, channels = len(self._free), len(self._used)
        shift = free + rows.shape[1]
        matrix = np.zeros((channels + len(rows) + len(self._coil_rows) + 1, shift + with_shift))
        weighted = response[self._used] * self._weights
        matrix[:channels, :free], matrix[:channels, free : free + terms] = (
            self._source_columns,
            weighted[:, :terms],
        )
        matrix[channels : channels + len(rows), free:shift] = rows
        matrix[channels + len(rows) : -1, self._f_coils] = self._coil_rows
        if with_shift:
            matrix[:channels, shift], matrix[-1, shift] = weighted[:, terms], max(options["stabdz"], 0)
        wanted = np.concatenate([self._wanted, targets, self._coil_targets, [0]])
        unknowns = self._solve(matrix, wanted)

        sources = self._fixed.copy()
        sources[self._free] = unknowns[:free] * self._units
        coefficients = unknowns[free : free + terms]
        computed = self._response @ sources + response[:, :terms] @ coefficients
        amount = float(unknowns[shift]) * options["relaxdz"] if with_shift else 0.0
        amounts = np.append(coefficients, amount * (options["ifitdelz"] == 3))
        current_a = np.zeros(grid.shape)
        current_a.put(plasma.nodes, amounts[: len(currents)] @ currents)
        edge_pressure = float(unknowns[free + terms]) if options["kprfit"] else options["prbdry"]
        return Solution(
            sources, coefficients, current_a, computed, amount * options["scaledz"], edge_pressure
        )

    def _solve(self, matrix: Array, wanted: Array) -> Array:
        options, exact = self._problem.options, self._problem.basis.exact
        if not len(exact.rows):
            return least_squares(matrix, wanted, options["condin"], equilibrate=bool(options["scalea"]))
        before = len(self._free)
        rows = np.pad(exact.rows, [(0, 0), (before, matrix.shape[1] - before - exact.rows.shape[1])])
        return constrained_least_squares(
            matrix, wanted, rows, exact.targets * self._problem.model.grid.cell_m2
        )

    def _coil_constraints(self) -> tuple[Array, Array]:
        group, options, count = self._problem.group, self._problem.options, self._f_coils.stop
        rows, targets = np.empty((0, count)), np.empty(0)
        if linked := int(options["kccoils"]):
            rows, targets = array(group, "ccoils", (count, linked)).T, array(group, "xcoils", linked)
        if options["fitfcsum"]:
            rows, targets = np.vstack([rows, array(group, "fwtfcsum", count)]), np.append(targets, 0)
        return rows, targets

    def _profile_constraints(self, plasma: Plasma, previous: Array) -> tuple[Array, Array]:
        problem = self._problem
        options, basis, cell_m2 = problem.options, problem.basis, problem.model.grid.cell_m2
        weight = options["fwtxx"] * 1e3 / max(1e4, abs(previous[0]))
        rows, targets = [basis.weighted.rows * weight], [basis.weighted.targets * weight * cell_m2]
        if options["fwtbp"] > 0:
            likeness = _likeness(previous, basis.pressure.count) * options["fwtbp"] * _STRONG_WEIGHT
            rows.append(likeness)
            targets.append(likeness @ previous / 2)
        if options["fwtqa"] > 0:
            weight = options["fwtqa"] * _STRONG_WEIGHT
            rows.append(weight * inverse_axis_q(problem, plasma, previous)[None])
            targets.append(np.array([weight * problem.sign / options["qvfit"]]))
        matrix = np.vstack(rows)
        if options["kprfit"]:
            place, pressure, sigma = (array(problem.group, key, 1) for key in ("rpress", "pressr", "sigpre"))
            weight = array(problem.group, "fwtpre", 1, 1)[0] / sigma[0]
            rise = basis.integrals(-place)[:, 0] * basis.is_pressure * problem.sign * plasma.depth / cell_m2
            matrix = np.vstack(
                [np.column_stack([matrix, np.zeros(len(matrix))]), np.append(rise, 1) * weight]
            )
            targets.append(pressure * weight)
        return matrix, np.concatenate(targets)


def _likeness(previous: Array, pressure_terms: int) -> Array:
    """Gradients of α₁γᵢ − αᵢγ₁, which vanish when p′ (α) and FF′ (γ) have one shape."""
    alpha, gamma = previous[:pressure_terms], previous[pressure_terms:]
    rows = np.zeros((len(gamma) - 1, len(previous)))
    for term, row in enumerate(rows, 1):
        row[[0, term, pressure_terms, pressure_terms + term]] = gamma[term], -gamma[0], -alpha[term], alpha[0]
    return rows / abs(float(alpha[0] * gamma[1]))
