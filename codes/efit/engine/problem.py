"""One slice as the engine is asked to solve it."""

import math
from dataclasses import dataclass

import numpy as np

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array
from codes.efit.engine.library import Library
from codes.efit.engine.measurements import Measurements, read_measurements
from codes.efit.engine.model import Model
from codes.efit.engine.options import Options, main_group, read_options
from codes.efit.engine.profiles import Basis, read_basis, with_preset
from codes.efit.engine.wall import MOST_POINTS, Wall
from codes.namelist import Group, Namelists, array

MOST_ITERATIONS = 2000


@dataclass(frozen=True, eq=False)
class Problem:
    group: Group
    options: Options
    model: Model
    wall: Wall
    measurements: Measurements
    basis: Basis
    vessel_a: Array
    """Empty unless the vessel carries current."""

    @property
    def sign(self) -> float:
        """Of the plasma current."""
        return -1.0 if self.options["plasma"] < 0 else 1.0

    @property
    def is_vacuum(self) -> bool:
        return abs(self.options["plasma"]) <= self.options["cutip"]

    @property
    def edge_f_tm(self) -> float:
        """R times the vacuum toroidal field."""
        return self.options["btor"] * self.options["rcentr"]


def pose(kfile: Namelists, library: Library) -> Problem:
    group, options = main_group(kfile), with_preset(read_options(kfile))
    _check_ranges(options)
    model = library.model(int(options["ishot"]), group)
    outline = None
    if (points := int(options["limitr"])) > 0:
        outline = np.column_stack([array(group, key, points, np.nan) for key in ("xlim", "ylim")])
    problem = Problem(
        group,
        options,
        model,
        library.wall(int(options["ishot"]), group, outline),
        read_measurements(group, options, model.machine),
        read_basis(group, options, model.machine.most_terms),
        _vessel_currents(group, options, model),
    )
    if not problem.is_vacuum:
        if not problem.edge_f_tm:
            raise InputError("BTOR is missing or 0")
        if not problem.measurements.weights[: problem.measurements.rows["probes"].stop].any():
            raise InputError("No flux loop or probe has a weight: set FWTSI or FWTMP2")
    return problem


def _check_ranges(options: Options) -> None:
    needs = {
        "ISHOT must be given, from 0 to 2147483647": 0 <= options["ishot"] < 2**31,
        f"MXITER must be from 1 to {MOST_ITERATIONS} in size": 0 < abs(options["mxiter"]) <= MOST_ITERATIONS,
        f"LIMITR must be at most {MOST_POINTS}": options["limitr"] <= MOST_POINTS,
        "KCCOILS must be from 0 to 100": 0 <= options["kccoils"] <= 100,
        "FWTQA needs a QVFIT above 0": options["fwtqa"] <= 0 or options["qvfit"] > 0,
        "FWTDLC needs a finite DFLUX and SIGDLC": options["fwtdlc"] <= 0
        or math.isfinite(options["dflux"] + options["sigdlc"]),
    }
    for key in ("rcentr", "relax", "aelip", "eelip", "betap0", "rzero", "enp"):
        needs[f"{key.upper()} must be above 0"] = options[key] > 0
    if broken := [need for need, is_met in needs.items() if not is_met]:
        raise InputError("; ".join(broken))


def _vessel_currents(group: Group, options: Options, model: Model) -> Array:
    resistance_ohm = model.machine.vessel_resistance_ohm
    if not options["ivesel"]:
        return np.empty(0)
    if not len(resistance_ohm):
        raise InputError("IVESEL asks for vessel currents, but mhdin.dat describes no vessel")
    if options["ivesel"] == 1:
        return array(group, "vcurrt", len(resistance_ohm))
    if not resistance_ohm.all():
        raise InputError("IVESEL = 2 needs each segment's resistance, RSISVS, in mhdin.dat")
    return options["vloop"] / resistance_ohm
