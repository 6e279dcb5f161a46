"""The integrals of the virial theorem, which tie βp and li to the field on the boundary (Lao et al. 1985)."""

import numpy as np

from codes.efit.engine.grid import MU0, Array
from codes.efit.engine.surfaces import Surfaces, midpoints
from codes.efit.engine.topology import Plasma


def boundary_moments(surfaces: Surfaces, scalars: dict[str, float]) -> dict[str, float]:
    """The current's centroid and Shafranov's integrals, from the field on the boundary."""
    (r, z), (step_r, step_z) = midpoints(surfaces.boundary_m).T, np.diff(surfaces.boundary_m, axis=0).T
    field, lengths = midpoints(surfaces.boundary_field_t), np.hypot(step_r, step_z)
    share = field * lengths / (MU0 * abs(scalars["ipmhd"]))
    stress = 2 * np.pi * r * (field / scalars["bpolav"]) ** 2 / surfaces.volume_m3[-1]
    radial, vertical, centre_m = -stress * step_z, stress * step_r, scalars["rcencm"] / 100
    return {
        "rcurrt": 100 * np.sqrt(share @ r**2),
        "zcurrt": 100 * float(share @ z),
        "s1": float(radial @ (r - centre_m) + vertical @ z),
        "s2": centre_m * radial.sum(),
        "s3": float(vertical @ z),
        "psurfa": 2 * np.pi * float(r @ lengths),
    }


def volume_moments(plasma: Plasma, profiles: dict[str, Array], scalars: dict[str, float]) -> dict[str, float]:
    """Sums over the plasma's cells. The paramagnetism, ⟨Bt² − Bt,vac²⟩ / BPOLAV², is not in the a-file."""
    grid, f_tm, pressure = plasma.flux.grid, profiles["fpol"], profiles["pres"]
    r, levels = grid.node_r.take(plasma.nodes), np.linspace(0, 1, len(f_tm))
    vertical, radial = (
        (slope(plasma.flux.values).take(plasma.nodes) / r) ** 2 for slope in (grid.d_dr, grid.d_dz)
    )
    toroidal = np.interp(plasma.psi_n, levels, f_tm**2 - f_tm[-1] ** 2) / r**2
    stress = 2 * MU0 * np.interp(plasma.psi_n, levels, pressure - pressure[-1]) + vertical + radial - toroidal
    volumes_m3 = 2 * np.pi * r * grid.cell_m2
    field_t2_m3 = float((vertical + radial) @ volumes_m3)
    unit_t2_m3 = scalars["bpolav"] ** 2 * scalars["volume"] / 1e6
    return {
        "li": field_t2_m3 / unit_t2_m3,
        "li3": 2 * field_t2_m3 / ((MU0 * scalars["ipmhd"]) ** 2 * scalars["rcntr"] / 100),
        "alpha": 2 * float(vertical @ volumes_m3) / field_t2_m3,
        "rttt": 100 * float(stress @ r / stress.sum()),
        "paramagnetism": float(toroidal @ volumes_m3) / unit_t2_m3,
    }


def inconsistencies(scalars: dict[str, float]) -> tuple[float, float]:
    """How far βp + li/2, and βp or li alone, are from what the boundary's integrals say, as shares."""
    s1, s2, s3, beta, li = (scalars[name] for name in ("s1", "s2", "s3", "betap", "li"))
    ratio = scalars["rttt"] / scalars["rcencm"]
    shared = (s1 + s2 * (1 - ratio)) / 2
    alone = abs(beta / (shared - scalars["paramagnetism"]) - 1)
    # Only elongation lets the boundary tell li from βp.
    if scalars["elong"] > 1.2:
        alone = max(alone, abs((shared - s3) / (scalars["alpha"] - 1) / li - 1))
    return abs((beta + li / 2) * 4 / (s1 + s2 * (1 + ratio)) - 1), alone
