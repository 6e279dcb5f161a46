"""The bundle's measured profiles on the run's zones, and the ion densities that they imply."""

from dataclasses import dataclass

import numpy as np

from codes.transp.engine.bundle import Bundle, UnaccountedError
from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, centres, edges, to_centres
from codes.transp.engine.plasma import Ion, Plasma
from codes.transp.interpolation import cubic_weights, interpolate_rows
from connectors.errors import PermanentError

# Less is raised to the first, since fits reach zero at the edge. More than the second is a slip in units.
_DENSITIES_M3 = (1e17, 1e22)
_TEMPERATURES_EV = (10.0, 2e5)
_MAX_SPECIES = 20
_COVERED = (0.2, 0.9)
"""The radii that a profile should span."""

_Mix = list[tuple[float, float, float]]
"""Each species' charge, mass and share of the number of ions."""


@dataclass(frozen=True)
class Run:
    """A bundle with the times and surfaces that its data are wanted on."""

    bundle: Bundle
    times_s: Array
    step_s: float
    geometry: Geometry

    def filled(self, value: float) -> Array:
        return np.full_like(self.geometry.volume_m3, value)

    def trace(self, trigraph: str, transp_units: str = "", units: str = "") -> Array:
        return self.bundle.series(trigraph, transp_units, units, (1,)).at(self.times_s)

    def profile(
        self, trigraph: str, transp_units: str = "", units: str = "", on_edges: bool = False
    ) -> Array:
        series = self.bundle.series(trigraph, transp_units, units, (2,))
        minor = self.geometry.minor_radius_m
        rho = (edges if on_edges else centres)(minor.shape[1])
        coordinates = {4: (minor if on_edges else to_centres(minor)) / minor[:, -1:], 5: rho, 8: rho**2}
        code = self.bundle.count("NRI" + trigraph, None, (-99, 99))
        (known,) = series.axes
        if abs(code) not in coordinates or not -0.01 <= known[0] <= known[-1] <= 2:
            raise UnaccountedError(
                f"{series.file} has NRI{trigraph}={code} and an axis from {known[0]:g} to {known[-1]:g}; "
                "only r/a (-4), rho (-5) and normalised toroidal flux (-8), from 0 to about 1, are supported"
            )
        if known[0] > _COVERED[0] or known[-1] < _COVERED[1]:
            self.bundle.notes.append(
                f"{series.file} covers radii from {known[0]:g} to {known[-1]:g}, and is held constant beyond."
            )
        values = series.at(self.times_s)
        if trigraph == "QPR" and len(known) > 1 and values.all():
            # The current follows q's slope, so corners between coarse points would make it zigzag.
            fine = np.interp(np.arange(8 * len(known) - 7) / 8, np.arange(len(known)), known)
            known, values = fine, np.exp(np.log(np.abs(values)) @ cubic_weights(fine, known).T)
        return interpolate_rows(coordinates[abs(code)], known, values)


def read_plasma(run: Run) -> Plasma:
    """The plasma before fast ions dilute it."""
    ne = _plausible("NER", run.profile("NER", "cm^-3", "m^-3"), _DENSITIES_M3, "m^-3")
    te = _plausible("TER", run.profile("TER", "eV", "eV"), _TEMPERATURES_EV, "eV")
    main, impurities = _main_ions(run.bundle), _impurities(run.bundle)
    (main_z, main_z2), (impurity_z, impurity_z2) = _mean_charges(main), _mean_charges(impurities)
    least, most = main_z2 / main_z, impurity_z2 / impurity_z
    if most <= least:
        raise PermanentError("The impurity's charge must exceed the main ions'")

    if run.bundle.flag("NLZFXI") and not run.bundle.flag("NLZFI2"):
        zeff = least + (most - least) * impurity_z * run.profile("NIM", "cm^-3", "m^-3") / ne
    else:
        zeff = _zeff(run)
    if zeff.max() > most * (1 + 1e-6):
        raise PermanentError(f"Zeff reaches {zeff.max():.3g}, and the namelist's impurities allow {most:.3g}")
    share = np.clip((zeff - least) / (most - least), 0, 1)
    ions = [Ion(z, mass, part * ne * (1 - share) / main_z) for z, mass, part in main]
    ions += [Ion(z, mass, part * ne * share / impurity_z, True) for z, mass, part in impurities]
    return Plasma(ne, te, _ion_temperature(run, te), np.maximum(zeff, least), tuple(ions))


def _plausible(trigraph: str, profile: Array, limits: tuple[float, float], units: str) -> Array:
    least, most = limits
    if not least < profile.max() <= most:
        raise PermanentError(
            f"The {trigraph} ufile reaches {profile.max():.3g} {units}, and a plasma's peak is between "
            f"{least:g} and {most:g}: check its units"
        )
    return np.maximum(profile, least)


def _ion_temperature(run: Run, te: Array) -> Array:
    bundle = run.bundle
    scaled = bundle.number("GIEFAC", 1) * te
    if not bundle.names_ufile("TI2"):
        return np.maximum(scaled, _TEMPERATURES_EV[0])
    trust = bundle.number("FIEFAC", 1)
    measured = _plausible("TI2", run.profile("TI2", "eV", "eV"), _TEMPERATURES_EV, "eV")
    # Outside TIXLIM the data are not trusted, and Ti passes over to a multiple of Te.
    beyond = centres(te.shape[1]) - bundle.number("TIXLIM", 1)
    outside = np.clip(beyond / max(bundle.number("TIDXSW", 0.05), 1e-6), 0, 1)
    ti = (trust * measured + (1 - trust) * scaled) * (1 - outside) + bundle.number("TIFACX", 1) * te * outside
    return np.maximum(ti, _TEMPERATURES_EV[0])


def _zeff(run: Run) -> Array:
    bundle = run.bundle
    if bundle.flag("NLZFI2", default=bundle.names_ufile("ZF2")):
        return run.profile("ZF2")
    if bundle.flag("NLZFIN", default=bundle.names_ufile("ZEF")):
        return run.filled(1) * run.trace("ZEF")[:, None]
    for switch in ("NLZSIM", "NLZEFM", "NLZVBR"):
        if bundle.flag(switch):
            raise PermanentError(f"Zeff by {switch} is not supported: use NLZFI2, NLZFIN, NLZFXI or XZEFFI")
    return run.filled(bundle.number("XZEFFI"))


def _main_ions(bundle: Bundle) -> _Mix:
    count = bundle.count("NG", 1, (1, _MAX_SPECIES))
    if count > 1 or bundle.length("BACKZ") or bundle.length("APLASM"):
        mix = _mix(bundle, ("BACKZ", "APLASM", "FRAC"), count)
    else:
        bundle.notes.append("BACKZ and APLASM are not set, so the main ions are deuterium.")
        mix = [(1, 2, 1)]
    if bundle.flag("NLICRF") and 0 < (minority := bundle.number("FRMINI", 0)) < 1:
        mix = [(z, mass, part * (1 - minority)) for z, mass, part in mix]
        mix.append((bundle.number("XZMINI", 1), bundle.number("AMINI", 1), minority))
    return mix


def _impurities(bundle: Bundle) -> _Mix:
    if count := min(bundle.length("XZIMPS"), _MAX_SPECIES):
        return _mix(bundle, ("XZIMPS", "AIMPS", "DENSIM"), count)
    if bundle.length("XZIMP") or bundle.length("AIMP"):
        return _mix(bundle, ("XZIMP", "AIMP", "DENSIM"), 1)
    bundle.notes.append("XZIMP and AIMP are not set, so the impurity is carbon.")
    return [(6, 12, 1)]


def _mix(bundle: Bundle, names: tuple[str, str, str], count: int) -> _Mix:
    charge, mass, share = names
    mix = [
        (
            bundle.number(charge, index=i),
            bundle.number(mass, index=i),
            bundle.number(share, index=i) if count > 1 else 1,
        )
        for i in range(count)
    ]
    total = sum(part for _, _, part in mix)
    if total <= 0 or any(z < 1 or a < 1 or part < 0 for z, a, part in mix):
        raise PermanentError(f"{charge} and {mass} must be at least 1, and {share} positive")
    return [(z, a, part / total) for z, a, part in mix]


def _mean_charges(mix: _Mix) -> tuple[float, float]:
    """The mean of the charge and of its square."""
    return sum(z * part for z, _, part in mix), sum(z * z * part for z, _, part in mix)
