"""Radiated power where no bolometer gives it."""

import numpy as np

from codes.transp.engine.bundle import UnaccountedError
from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array
from codes.transp.engine.plasma import Ion, Plasma

_HEAVIEST_STRIPPED = 5
# Mavrin, Radiat. Eff. Defects Solids 173 (2018) 388. By atomic number: from each temperature in keV, the
# polynomial in log10(Te/keV), highest power first, that gives log10 of the coronal cooling rate in W m³.
_CORONAL = {
    6: {
        0.1: (-7.2904, -16.637, -12.788, -5.0085, -34.738),
        0.5: (0.04447, -0.29191, 0.68856, -0.36687, -34.174),
    },
    7: {
        0.1: (-6.9621, -11.570, -6.0605, -2.3614, -34.065),
        0.5: (0.05877, -0.17160, 0.76272, -0.59668, -33.899),
        2.0: (0.02835, -0.22790, 0.70047, -0.52628, -33.913),
    },
    8: {
        0.1: (0.0, -5.3765, -17.141, -15.635, -37.257),
        0.3: (0.01436, -0.20850, 0.79655, -0.76211, -33.640),
    },
    10: {
        0.1: (15.648, 28.939, 15.230, 1.7309, -33.132),
        0.7: (0.17244, -0.39544, 0.86842, -0.87750, -33.290),
        5.0: (-0.02693, 0.04396, 0.29731, -0.45345, -33.410),
    },
    18: {
        0.1: (15.353, 39.161, 30.769, 6.5221, -32.155),
        0.6: (4.9806, -7.6887, 1.5389, 0.54490, -32.530),
        3.0: (-0.08226, 0.17480, 0.61339, -1.6674, -31.853),
    },
}


def atomic_radiation_w_m3(plasma: Plasma) -> Array:
    """Bremsstrahlung of every ion, with the line and recombination radiation of impurities."""
    te_kev = plasma.te_ev / 1e3
    return np.asarray(plasma.ne_m3 * sum(ion.density_m3 * _cooling_w_m3(ion, te_kev) for ion in plasma.ions))


def cyclotron_radiation_w_m3(
    geometry: Geometry, plasma: Plasma, r_bt_tm: Array, reflectivity: float
) -> Array:
    """Emission times Trubnikov's escaping fraction (Reviews of Plasma Physics 7 (1979) 345), locally."""
    minor, major = geometry.minor_radius_m[:, -1:], geometry.major_radius_m[:, -1:]
    field_t, te_kev = r_bt_tm[:, None] / major, plasma.te_ev / 1e3
    opacity = 6.04e-17 * minor * plasma.ne_m3 / field_t
    broadening = 1 + 22.6 * minor / (major * np.sqrt(te_kev))
    escaping = 5.2e-3 * te_kev**1.5 * np.sqrt(broadening * max(1 - reflectivity, 0) / opacity)
    return np.asarray(6.21e-17 * plasma.ne_m3 * te_kev * field_t**2 * np.minimum(escaping, 1))


def _cooling_w_m3(ion: Ion, te_kev: Array) -> Array:
    if ion.charge <= _HEAVIEST_STRIPPED:
        return 5.35e-37 * ion.charge**2 * np.sqrt(te_kev)  # Wesson, Tokamaks, bremsstrahlung
    if ion.charge not in _CORONAL:
        raise UnaccountedError(
            f"there is no BOL ufile, and no radiation model for an impurity of Z={ion.charge:g}"
        )
    fitted = np.clip(te_kev, 0.1, 100)
    exponent = np.zeros_like(fitted)
    for start_kev, polynomial in _CORONAL[int(ion.charge)].items():
        exponent = np.where(fitted >= start_kev, np.polyval(polynomial, np.log10(fitted)), exponent)
    return 10**exponent
