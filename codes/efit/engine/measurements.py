"""A slice's measurements, with the uncertainties and weights that EFIT would give them."""

from dataclasses import dataclass

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array
from codes.efit.engine.machine import Machine
from codes.efit.engine.options import Options
from codes.namelist import Group, array, as_list

_NO_SIGMA = 1e-10
_LOOP_FLOOR_WB_PER_M_A = 1e-9
"""EFIT's allowance for a loop's place: the flux of a 3 mm error, 0.6 m from the plasma current."""
_FIXED_REFERENCE_SIGMA_WB = 1e-3

Channels = tuple[Array, Array, Array]
"""Readings, uncertainties and the k-file's weights."""


@dataclass(frozen=True, eq=False)
class Measurements:
    """Every channel in one vector: loops, probes, F-coils, E-coils, reference, current, diamagnetic flux."""

    rows: dict[str, slice]
    values: Array
    sigmas: Array
    weights: Array
    """The k-file's weight over the uncertainty, and 0 for a channel that is left out."""

    def __getitem__(self, kind: str) -> Array:
        return self.values[self.rows[kind]]

    def chi_squares(self, computed: Array) -> Array:
        """The k-file's weights steer the fit but are no part of χ²."""
        used = self.weights > 0
        return np.divide(self.values - computed, self.sigmas, np.zeros(len(used)), where=used) ** 2

    def chi_square(self, computed: Array) -> float:
        """EFIT's total, which leaves the diamagnetic flux out."""
        return float(self.chi_squares(computed)[:-1].sum())


def read_measurements(group: Group, options: Options, machine: Machine) -> Measurements:
    def channels(keys: str, size: int, unset: float = 0.0) -> Channels:
        reading, bit, weight = keys.split()
        values, weights = array(group, reading, size, unset), array(group, weight, size)
        floor = options["vbit"] * np.abs(array(group, bit, size))
        # BRSP has room for the profiles' coefficients after the coils.
        if reading != "brsp" and any(as_list(group.get(reading))[size:]):
            raise InputError(f"{reading.upper()} has more values than the {size} channels in mhdin.dat")
        if (bad := np.flatnonzero(~np.isfinite(values + floor + weights) & (weights != 0))).size:
            raise InputError(f"{reading.upper()}({bad[0] + 1}), its weight or its bit is not a finite number")
        return values, floor, weights

    def relative(values: Array, floor: Array, weights: Array) -> Channels:
        return values, np.maximum(options["serror"] * np.abs(values), floor), weights

    def single(*numbers: float) -> Channels:
        value, sigma, weight = np.array(numbers, float)[:, None]
        return value, sigma, weight

    loops, reference = _loops(*channels("coils psibit fwtsi", len(machine.loops_m)), options, machine)
    e_coils = _e_coils(*channels("ecurrt bitec fwtec", len(machine.e_coils.turns), -1e10), options)
    kinds = {
        "loops": loops,
        "probes": relative(*channels("expmp2 bitmpi fwtmp2", len(machine.probes.centres_m))),
        "f_coils": relative(*channels("brsp bitfc fwtfc", len(machine.f_coils.turns))),
        "e_coils": relative(*e_coils),
        "reference": single(*reference),
        "current": relative(
            *single(options["plasma"], options["vbit"] * abs(options["bitip"]), options["fwtcur"])
        ),
        "diamagnetic": single(options["dflux"] / 1e3, abs(options["sigdlc"]) / 1e3, options["fwtdlc"]),
    }
    ends = np.cumsum([len(values) for values, _, _ in kinds.values()]).tolist()
    rows = {kind: slice(start, end) for kind, start, end in zip(kinds, [0, *ends], ends, strict=False)}
    values, sigmas, weights = np.nan_to_num(np.hstack(list(kinds.values())), posinf=0, neginf=0)
    used = (weights > 1e-30) & (sigmas > _NO_SIGMA)
    return Measurements(rows, values, sigmas, np.divide(weights, sigmas, np.zeros(len(used)), where=used))


def _loops(
    flux: Array, floor: Array, weights: Array, options: Options, machine: Machine
) -> tuple[Channels, tuple[float, float, float]]:
    """The loops, and the reference flux that their readings are relative to."""
    reference_wb, index = options["siref"], abs(int(options["nslref"])) - 1
    if not len(flux):
        return (flux, floor, weights), (reference_wb, 0, 0)
    if not 0 <= index < len(flux):
        raise InputError(f"NSLREF must name one of the {len(flux)} flux loops")
    if (spare := np.flatnonzero((weights > 0) & (machine.loops_m[:, 0] == 0))).size:
        raise InputError(f"FWTSI weighs loop {spare[0] + 1}, which has no place in mhdin.dat")
    flux = np.nan_to_num(flux, posinf=0, neginf=0)
    if not options["fitsiref"] and (options["iecurr"] > 0 or options["nslref"] < 0):
        flux, reference_wb = flux + reference_wb, 0

    if options["kersil"] in (2, 3):
        sigmas = floor
        if options["errsil"] > _NO_SIGMA:
            size = np.abs(flux - flux[index] * (np.arange(len(flux)) != index))
            placing = _LOOP_FLOOR_WB_PER_M_A * machine.loops_m[:, 0] * abs(options["plasma"])
            sigmas = np.maximum.reduce([floor, options["errsil"] * size, placing])
        if options["kersil"] == 2:
            sigmas[index] = _FIXED_REFERENCE_SIGMA_WB
    else:
        sigmas = np.maximum(options["serror"] * np.abs(flux), floor)
        if floor[index] <= _NO_SIGMA * options["vbit"]:
            sigmas[index] = options["serror"] * np.abs(flux).max()
    return (flux, sigmas, weights), (reference_wb, sigmas[index], weights[index] * options["fitsiref"])


def _e_coils(currents: Array, floor: Array, weights: Array, options: Options) -> Channels:
    if options["iecurr"] and not np.isfinite(currents).all():
        raise InputError("ECURRT has a value that is not a finite number")
    # EFIT has the third to sixth circuits follow the first two by turns, unless they are given.
    for index in np.flatnonzero(currents <= -1e10):
        currents[index] = currents[index % 2] if 2 <= index < 6 else 0
    return currents, floor, weights * (options["iecurr"] == 2)
