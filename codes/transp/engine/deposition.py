"""Where a neutral beam is ionised: straight rays, attenuated through the flux surfaces."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.polynomial.polynomial import polyval

from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, centres
from codes.transp.engine.orbits import Field, least_lost_momentum, momentum_tm
from codes.transp.engine.plasma import Plasma

_RAYS, _STEPS = 8, 64
# A rank-1 lattice over the beam's Gaussian section, so that no two rays share a height or a side offset.
_UP = np.array([NormalDist().inv_cdf((ray + 0.5) / _RAYS) for ray in range(_RAYS)])
_SIDEWAYS = _UP[(3 * np.arange(_RAYS) + 2) % _RAYS]

# Suzuki et al., Plasma Phys. Control. Fusion 40 (1998) 2097, tables 3 (below 100 keV/amu) and 2 (above):
# a deuterium plasma, and carbon's correction indexed by the powers of ln E, ln N and ln Te.
_HYDROGEN = np.array([
    [-67.9, -1.22, 0.0814, 0.0139, 0.454, 0.465, -0.273, 0.0751, -0.0630, -5.08e-4],
    [14.1, 1.11, 0.408, 0.0105, 0.547, -0.0403, 0.345, -0.0288, -0.0971, 4.74e-3],
])  # fmt: skip
_CARBON = np.array([
    [0.161, 0.0598, -3.36e-3, -4.26e-3, -0.157, -0.0396, 4.60e-3, 2.19e-3, 0.0391, 7.11e-3, -1.44e-3,
     -3.85e-4],
    [-1.01, -8.65e-3, -0.124, -0.0145, 0.391, 0.0161, 0.0298, 3.32e-3, -0.0248, -1.04e-3, -1.52e-3,
     -1.89e-4],
]).reshape(2, 3, 2, 2)  # fmt: skip


@dataclass(frozen=True)
class BeamLine:
    """Lengths are at the point of tangency, and widths are standard deviations."""

    tangency_radius_m: float
    is_co_current: bool = True
    height_m: float = 0.0
    slope: float = 0.0
    width_m: float = 0.08
    tallness_m: float = 0.12


def stopping_m2(energy_ev_amu: Array, plasma: Plasma) -> Array:
    """The cross-section per electron in each zone, for one energy a time (Suzuki 1998, equations 24-28)."""
    energy = np.clip(energy_ev_amu / 1e3, 10, 1e4)[:, None]
    table = (energy >= 100).astype(int)
    a, b = np.moveaxis(_HYDROGEN[table], 2, 0), np.moveaxis(_CARBON[table], (0, 1), (3, 4))
    density, log_e = plasma.ne_m3 / 1e19, np.log(energy)
    log_te = np.log(np.clip(plasma.te_ev / 1e3, 0.1, 50))
    hydrogen = (
        1e-20 * a[0] / energy * (1 + a[1] * log_e + a[2] * log_e**2)
        * (1 + (1 - np.exp(-a[3] * density)) ** a[4] * (a[5] + a[6] * log_e + a[7] * log_e**2))
        * (1 + a[8] * log_te + a[9] * log_te**2)
    )  # fmt: skip
    for variable in (log_e, np.log(density), log_te):
        b = polyval(variable, b, tensor=False)
    return np.asarray(hydrogen * (1 + (plasma.zeff - 1) * b))


def deposit(
    line: BeamLine, mass_amu: float, energies_ev: Array, field: Field, plasma: Plasma
) -> tuple[Array, Array]:
    """The shares of atoms that are ionised, and that are also confined, indexed [time, energy, zone]."""
    times, zones = plasma.ne_m3.shape
    rho, r_m, pitch, step_m = _rays(line, field.geometry)
    lost_above = least_lost_momentum(field, rho, r_m, pitch)
    cell = np.arange(times)[:, None, None] * zones + np.minimum((rho * zones).astype(int), zones - 1)

    def in_zones(shares: Array) -> Array:
        return np.bincount(cell.ravel(), shares.ravel(), times * zones).reshape(times, zones) / _RAYS

    ionised, confined = [], []
    for energy_ev in energies_ev.T:
        depth = (plasma.ne_m3 * stopping_m2(energy_ev / mass_amu, plasma)).ravel()[cell] * (rho < 1) * step_m
        stopped = -np.diff(np.exp(-np.cumsum(depth, axis=2)), axis=2, prepend=1.0)
        ionised.append(in_zones(stopped))
        # A ramp, since a step would make heating jump whenever one point of a ray crossed the limit.
        stays = np.clip(0.5 + 2 * (lost_above / momentum_tm(energy_ev, mass_amu)[:, None, None] - 1), 0, 1)
        confined.append(in_zones(stopped * stays))
    return np.stack(ionised, axis=1), np.stack(confined, axis=1)


def spread(shares: Array, width: float) -> Array:
    """Smear shares in rho, for the width of orbits. Nothing is lost, and a flat density stays nearly flat."""
    rho = centres(shares.shape[-1])
    # A round Gaussian integrated over angle, which keeps the axis from peaking. np.i0 overflows past 700.
    overlap = np.minimum(np.outer(rho, rho) / width**2, 500)
    kernel = rho * np.exp(-((rho[:, None] - rho) ** 2) / (2 * width**2) - overlap) * np.i0(overlap)
    return np.asarray(shares @ (kernel / kernel.sum(axis=1, keepdims=True)))


def _rays(line: BeamLine, geometry: Geometry) -> tuple[Array, Array, Array, Array]:
    """Rho, R and pitch along each ray, indexed [time, ray, step], and the length of a step."""
    major, minor = geometry.major_radius_m[:, -1:, None], geometry.minor_radius_m[:, -1:, None]
    tangency = (line.tangency_radius_m + line.width_m * _SIDEWAYS)[:, None]
    entry = -np.sqrt(np.maximum((major + 1.02 * minor) ** 2 - tangency**2, 0))
    # A ray that leaves the plasma on the inboard side ends on the centre column.
    column = (major - minor) ** 2 - tangency**2
    end = np.where(column > 0, -np.sqrt(np.abs(column)), -entry)
    step_m = (end - entry) / _STEPS
    along = entry + step_m * (np.arange(_STEPS) + 0.5)
    r = np.sqrt(tangency**2 + along**2)
    z = line.height_m + line.tallness_m * _UP[:, None] + line.slope * along
    rho = geometry.rho_at(r.reshape(len(r), -1), z.reshape(len(r), -1)).reshape(r.shape)
    stretch = np.hypot(1, line.slope)
    return rho, r, (1 if line.is_co_current else -1) * tangency / (r * stretch), step_m * stretch
