"""An equilibrium's profiles and global quantities, by EFIT's definitions and under its files' names."""

from dataclasses import dataclass

import numpy as np

from codes.efit.engine.grid import MU0, Array, profile_weights
from codes.efit.engine.reconstruct import Equilibrium
from codes.efit.engine.shape import describe_shape
from codes.efit.engine.surfaces import Surfaces, midpoints, trace
from codes.efit.engine.topology import Plasma
from codes.efit.engine.toroidal_field import axis_elongation, inverse_axis_q, poloidal_current_tm
from codes.efit.engine.virial import boundary_moments, volume_moments

_PROFILES = ("fpol", "pres", "ffprim", "pprime", "qpsi", "rhovn")
# What is zero without a plasma.
_PLASMA_SCALARS = """
    rcntr zcntr aminor elong utri ltri volume area qstar betat betap li li3 gapin gapout gaptop gapbot q95 qm
    qmin wmhd error rseps1 zseps1 rseps2 zseps2 rm zm psim sibdry cdflux
"""


@dataclass(frozen=True, eq=False)
class Quantities:
    scalars: dict[str, float]
    """In the a-file's units."""
    profiles: dict[str, Array]
    """In SI, with derivatives along the flux that rises towards a positive current."""
    boundary_m: Array
    limloc: str


def measure(equilibrium: Equilibrium) -> Quantities:
    problem, plasma = equilibrium.problem, equilibrium.plasma
    options, levels = problem.options, len(problem.model.grid.r)
    scalars = {
        "chisq": equilibrium.chi_square,
        "rcencm": options["rcentr"] * 100,
        "bcentr": options["btor"],
        "ipmeas": options["plasma"],
        "ipmhd": float(equilibrium.solution.current_a.sum()),
        "psiref": problem.measurements["reference"].item(),
        "vloop": options["vloop"],
        "pbinj": options["pnbeam"],
        "tavem": 2 * options["iavem"],
        "cprof": options["icprof"],
    }
    if plasma is None:
        profiles = dict.fromkeys(_PROFILES, np.zeros(levels))
        scalars |= dict.fromkeys(_PLASMA_SCALARS.split(), 0.0)
        return Quantities(scalars, profiles, np.empty((0, 2)), "VAC")

    surfaces = trace(plasma, levels)
    profiles, toroidal_flux_wb = _profiles(equilibrium, plasma, surfaces)
    shape, limloc = describe_shape(problem, plasma, surfaces.boundary_m)
    q, f_tm = profiles["qpsi"], profiles["fpol"]
    scalars |= shape | {
        "rm": plasma.axis.r * 100,
        "zm": plasma.axis.z * 100,
        "psim": problem.sign * plasma.axis.psi,
        "sibdry": problem.sign * plasma.edge_psi,
        "elongm": axis_elongation(plasma),
        "error": equilibrium.steps[-1].error,
        "volume": surfaces.volume_m3[-1] * 1e6,
        "area": surfaces.area_m2 * 1e4,
        "qm": q[0],
        "q95": float(profile_weights(levels, 0.95) @ q),
        "qout": q[-1],
        "qmin": q.min(),
        "rhoqmin": np.sqrt(surfaces.volume_m3[q.argmin()] / surfaces.volume_m3[-1]),
        "btaxp": f_tm[0] / plasma.axis.r,
        "btaxv": f_tm[-1] / plasma.axis.r,
        "tflux": toroidal_flux_wb,
        "cdflux": toroidal_flux_wb - f_tm[-1] * surfaces.area_over_r_m[-1],
    }
    scalars |= _energies(equilibrium, plasma, surfaces, profiles["pprime"], scalars)
    scalars |= boundary_moments(surfaces, scalars) | volume_moments(plasma, profiles, scalars)
    return Quantities(scalars | {"qstar": _q_star(scalars)}, profiles, surfaces.boundary_m, limloc)


def _profiles(equilibrium: Equilibrium, plasma: Plasma, surfaces: Surfaces) -> tuple[dict[str, Array], float]:
    problem, solution = equilibrium.problem, equilibrium.solution
    basis, psi_n = problem.basis, np.linspace(0, 1, len(surfaces.volume_m3))
    densities = solution.coefficients / problem.model.grid.cell_m2
    pressure, poloidal = densities * basis.is_pressure, densities * (1 - basis.is_pressure)
    f_tm = poloidal_current_tm(problem, plasma, solution.coefficients, psi_n)
    q = np.abs(f_tm) * surfaces.q_over_f
    q[0] = 1 / abs(inverse_axis_q(problem, plasma, solution.coefficients) @ solution.coefficients)
    toroidal_flux = np.append(0, np.cumsum(midpoints(f_tm) * np.diff(surfaces.area_over_r_m)))
    profiles = {
        "fpol": f_tm,
        "pres": solution.edge_pressure_pa + problem.sign * plasma.depth * pressure @ basis.integrals(psi_n),
        "ffprim": MU0 * poloidal @ basis.values(psi_n),
        "pprime": pressure @ basis.values(psi_n),
        "qpsi": q,
        "rhovn": np.sqrt(toroidal_flux / toroidal_flux[-1]),
    }
    return profiles, float(toroidal_flux[-1])


def _energies(
    equilibrium: Equilibrium, plasma: Plasma, surfaces: Surfaces, p_prime: Array, scalars: dict[str, float]
) -> dict[str, float]:
    """βp is relative to the mean field that the current makes on the boundary, μ₀ I / l."""
    problem = equilibrium.problem
    volume_m3, current_a, centre_m = surfaces.volume_m3[-1], scalars["ipmhd"], scalars["rcntr"] / 100
    mean_field_t = MU0 * abs(current_a) / np.hypot(*np.diff(surfaces.boundary_m, axis=0).T).sum()
    # ∫ p dV by parts, which leaves the edge pressure out as EFIT does.
    energy_j = problem.sign * plasma.depth * midpoints(surfaces.volume_m3 * p_prime).mean()
    energies = {
        "bpolav": mean_field_t,
        "wmhd": 1.5 * energy_j,
        "betap": 2 * MU0 * energy_j / volume_m3 / mean_field_t**2,
        "betat": 200 * MU0 * energy_j / volume_m3 * (centre_m / problem.edge_f_tm) ** 2,
    }
    if (power_w := max(scalars["vloop"] * current_a, 0) + scalars["pbinj"]) > 0:
        energies["taumhd"] = 1e3 * energies["wmhd"] / power_w
    return energies


def _q_star(scalars: dict[str, float]) -> float:
    """The cylindrical safety factor, with EFIT's corrections for shape and toroidicity."""
    kappa, delta = scalars["elong"], (scalars["utri"] + scalars["ltri"]) / 2
    epsilon, shafranov = scalars["aminor"] / scalars["rcntr"], scalars["betap"] + scalars["li"] / 2
    cylinder = (
        2 * np.pi * abs(scalars["rcencm"] / 100 * scalars["bcentr"] / (MU0 * scalars["ipmhd"])) * epsilon**2
    )
    shaping = (1 + kappa**2) / 2 * (1.24 - 0.54 * kappa + 0.3 * (kappa**2 + delta**2) + 0.13 * delta)
    return cylinder * shaping * (1 + epsilon**2 * (1 + shafranov**2 / 2))
