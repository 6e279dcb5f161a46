"""A slice's g-, a- and m-files."""

import numpy as np
from numpy.typing import ArrayLike

from codes.efit.engine.quantities import Quantities
from codes.efit.engine.reconstruct import Equilibrium
from codes.efit.formats.afile import ARRAYS, AFile, write_afile
from codes.efit.formats.gfile import GFile, write_gfile
from codes.efit.formats.kfile import file_name
from codes.efit.formats.mfile import CHANNEL_NAMES, write_mfile

MARK = "INTERSHOT"

# There are no density chords to report, but some readers count on EFIT's usual three and two.
_NO_CHORDS = {name: np.full(3 if name[-1] == "v" else 2, np.nan) for name in ARRAYS[:4]}
_SINGLE = ("reference", "current", "diamagnetic")


def slice_files(
    equilibrium: Equilibrium, quantities: Quantities, lflag: int, version: str
) -> dict[str, bytes]:
    """By name, in the order in which EFIT writes them."""
    options = equilibrium.problem.options
    files = {"a": write_afile(_afile(equilibrium, quantities, lflag, version))}
    if options["keqdsk"] == 1:
        files["g"] = write_gfile(_gfile(equilibrium, quantities, version))
    # IOUT's bit 2 asks for all slices in one m-file, which could not be collected until the batch had ended.
    if int(options["iout"]) & (2 | 4):
        files["m"] = write_mfile(_mfile(equilibrium, quantities))
    stamp = int(options["ishot"]), int(options["itime"]), int(options["itimeu"])
    return {file_name(prefix, *stamp): content for prefix, content in files.items()}


def _time_ms(equilibrium: Equilibrium) -> float:
    return equilibrium.problem.options["itime"] + equilibrium.problem.options["itimeu"] / 1000


def _afile(equilibrium: Equilibrium, quantities: Quantities, lflag: int, version: str) -> AFile:
    options, data = equilibrium.problem.options, equilibrium.problem.measurements
    fitted = {"csilop": "loops", "cmpr2": "probes", "ccbrsp": "f_coils"}
    arrays = {name: equilibrium.solution.computed[data.rows[kind]] for name, kind in fitted.items()}
    return AFile(
        shot=int(options["ishot"]),
        time_ms=_time_ms(equilibrium),
        scalars=quantities.scalars,
        arrays=arrays | _NO_CHORDS | {"eccurt": data["e_coils"]},
        limloc=quantities.limloc,
        jflag=int(not lflag),
        lflag=lflag,
        qmflag="FIX" if options["fwtqa"] > 0 else "CLC",
        version=f"{MARK} {version}",
    )


def _gfile(equilibrium: Equilibrium, quantities: Quantities, version: str) -> GFile:
    problem, scalars, profiles = equilibrium.problem, quantities.scalars, quantities.profiles
    options, grid = problem.options, problem.model.grid
    # A g-file's flux rises from the axis to the boundary, whichever way the current flows.
    sign = -1 if problem.is_vacuum else -problem.sign
    return GFile(
        # EFIT's columns, where some readers look for the shot and the time.
        case=f"{MARK} {version:14.14} #{options['ishot']:6d} {options['itime']:5d}ms",
        xdim=grid.r[-1] - grid.r[0],
        zdim=grid.z[-1] - grid.z[0],
        rzero=options["rcentr"],
        rleft=grid.r[0],
        zmid=(grid.z[0] + grid.z[-1]) / 2,
        rmaxis=scalars["rm"] / 100,
        zmaxis=scalars["zm"] / 100,
        ssimag=sign * scalars["psim"],
        ssibry=sign * scalars["sibdry"],
        bcentr=options["btor"],
        cpasma=scalars["ipmhd"],
        fpol=profiles["fpol"],
        pres=profiles["pres"],
        ffprim=sign * profiles["ffprim"],
        pprime=sign * profiles["pprime"],
        psirz=sign * equilibrium.psi,
        qpsi=profiles["qpsi"],
        rbbbs=quantities.boundary_m[:, 0],
        zbbbs=quantities.boundary_m[:, 1],
        lim=problem.wall.outline_m,
        rhovn=profiles["rhovn"],
    )


def _mfile(equilibrium: Equilibrium, quantities: Quantities) -> dict[str, ArrayLike]:
    problem, solution = equilibrium.problem, equilibrium.solution
    data, cell_m2 = problem.measurements, problem.model.grid.cell_m2
    computed = np.append(solution.computed[:-1], quantities.scalars["cdflux"])
    table = np.array([data.values, data.sigmas, data.weights, computed, data.chi_squares(computed)])
    variables: dict[str, ArrayLike] = {"shot": int(problem.options["ishot"]), "time": _time_ms(equilibrium)}
    for kind, names in CHANNEL_NAMES.items():
        columns = table[:, data.rows[kind].start if kind in _SINGLE else data.rows[kind]]
        variables |= dict(zip(names.split(), columns, strict=True))
    chi_squares, errors, heights_m, shifts_m = np.array(equilibrium.steps).reshape(-1, 4).T
    return variables | {
        "cpasma": quantities.scalars["ipmhd"],
        "chifin": equilibrium.chi_square,
        "chitot": table[-1].sum(),
        "darea": cell_m2,
        "xrsp": solution.coefficients / cell_m2,
        "cchisq": chi_squares,
        "cerror": errors,
        "czmaxi": heights_m * 100,
        # Unlike the other histories this is in m, and lists each shift beside the step before it.
        "cdelz": np.append(shifts_m[1:], shifts_m[-1:]),
    }
