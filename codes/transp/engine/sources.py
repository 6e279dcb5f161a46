"""The sources and sinks that a namelist turns on. A reader that cannot follow it raises UnaccountedError."""

from dataclasses import replace

import numpy as np

from codes.transp.engine import waves
from codes.transp.engine.beams import Beam
from codes.transp.engine.bundle import Bundle, Series, UnaccountedError
from codes.transp.engine.deposition import BeamLine
from codes.transp.engine.grid import Array
from codes.transp.engine.plasma import Ion, Plasma
from codes.transp.engine.profiles import Run
from codes.transp.engine.radiation import atomic_radiation_w_m3, cyclotron_radiation_w_m3

_MAX_CHANNELS = 200
_USUAL_MINORITY = 0.05
_BEAM_ENERGIES_EV = (1e3, 2e6)
_FAST_ION_LOSSES = {"NMDIFB": "anomalous diffusion", "NRIP": "ripple loss"}


def read_beams(run: Run) -> list[Beam]:
    bundle = run.bundle
    if not bundle.flag("NLBEAM", default=bundle.names_ufile("NB2")):
        return []
    for switch, process in _FAST_ION_LOSSES.items():
        if bundle.number(switch, 0):
            raise UnaccountedError(f"{process} of beam ions ({switch}) has no model")
    if bundle.flag("NLFBON"):
        raise UnaccountedError("fishbone loss of beam ions (NLFBON) has no model")
    count = bundle.count("NBEAM", None, (0, _MAX_CHANNELS))
    return [beam for index in range(count) if (beam := _beam(run, index, count))]


def read_icrf(run: Run, plasma: Plasma, r_bt_tm: Array) -> tuple[Array, Array]:
    """Power densities to electrons and to ions."""
    bundle = run.bundle
    if not bundle.flag("NLICRF", default=bundle.names_ufile("RFP")):
        return run.filled(0), run.filled(0)
    powers = _wave_powers(run, "RFP", "NICHA", ("PRFICHA", "TONICHA", "TOFFICHA"))
    if not bundle.length("FRMINI"):
        bundle.notes.append(f"FRMINI is not set, so ICRF heats a minority of {_USUAL_MINORITY:.0%}.")
    if not bundle.length("FRQICHA"):
        bundle.notes.append("FRQICHA is not set, so the ICRF resonance is on the magnetic axis.")
    fraction = bundle.number("FRMINI", _USUAL_MINORITY)
    minority = Ion(bundle.number("XZMINI", 1), bundle.number("AMINI", 1), fraction * plasma.ne_m3)
    if min(fraction, minority.charge, minority.mass_amu) <= 0:
        raise UnaccountedError("there is no model for ICRF without minority ions (FRMINI)")
    absorbed = run.filled(0)
    for index, power in powers.items():
        frequency = _frequency(bundle, "FRQICHA", index) if bundle.length("FRQICHA") else None
        absorbed += waves.icrf_absorption_w_m3(run.geometry, r_bt_tm, minority, frequency, power)
    to_ions = absorbed * waves.icrf_ion_share(plasma, minority, absorbed)
    return absorbed - to_ions, to_ions


def read_ech(run: Run, plasma: Plasma, r_bt_tm: Array) -> Array:
    bundle, absorbed = run.bundle, run.filled(0)
    if bundle.flag("NLTORAY") or bundle.flag("NLECH", default=bundle.names_ufile("ECP")):
        for index, power in _wave_powers(run, "ECP", "NANTECH", ("POWECH", "TECHON", "TECHOFF")).items():
            r_cm, z_cm, *angles = (
                bundle.number(n, index=index) for n in ("XECECH", "ZECECH", "THETECH", "PHAIECH")
            )
            launcher = waves.Launcher(_frequency(bundle, "FREQECH", index), r_cm / 100, z_cm / 100, *angles)
            absorbed += waves.ech_absorption_w_m3(run.geometry, plasma, r_bt_tm, launcher, power)
    return absorbed


def read_other_heating(run: Run, plasma: Plasma) -> Array:
    """Nothing, or the reason why there is more heating than the models give."""
    bundle = run.bundle
    causes = [
        process
        for process, is_on in {
            "lower hybrid heating (NLLH)": bundle.flag("NLLH", default=bundle.names_ufile("LHP")),
            "heating replayed from another run (NLREPLAY_HEATER)": bundle.flag("NLREPLAY_HEATER"),
            "alpha heating in a plasma with tritium": _has_tritium(bundle, plasma),
        }.items()
        if is_on
    ]
    if causes:
        raise UnaccountedError(f"there is no model for {' or '.join(causes)}")
    return run.filled(0)


def read_pellets(run: Run) -> Array:
    if run.bundle.number("NPEL", 0):
        raise UnaccountedError("there is no model for pellets (NPEL)")
    return run.filled(0)


def read_radiation(run: Run, plasma: Plasma, r_bt_tm: Array) -> Array:
    bundle = run.bundle
    if bundle.names_ufile("BOL"):
        return run.profile("BOL", "W/cm^3", "W/m^3")
    radiated = atomic_radiation_w_m3(plasma)
    if bundle.flag("NLRAD_CY"):
        radiated += cyclotron_radiation_w_m3(run.geometry, plasma, r_bt_tm, bundle.number("VREF_CY", 0.9))
    bundle.notes.append("There is no BOL ufile, so radiation is a coronal model's.")
    return radiated


def _beam(run: Run, index: int, count: int) -> Beam | None:
    """None for a beam that never fires."""
    bundle = run.bundle
    if bundle.flag("NLBDAT", default=bundle.names_ufile("NB2")):
        data = bundle.series("NB2", "", "", (2,))
        if data.values.shape[1] != 4 * count:
            raise UnaccountedError(
                f"{data.file} has {data.values.shape[1]} channels, not 4 for each of {count} beams"
            )
        power = data.channel(index)
        if not (on := power.values > 0).any():
            return None
        # Voltage and fractions are often zero while a beam is off, and must not ramp with its power.
        energy, full, half = (
            np.interp(run.times_s, data.times_s[on], data.values[on, index + part * count])
            for part in (1, 2, 3)
        )
    else:
        power = _switched(bundle, ("PINJA", "TBONA", "TBOFFA"), index)
        if not power.values.any():
            return None
        energy, full, half = (
            np.full_like(run.times_s, bundle.number(name, index=index))
            for name in ("EINJA", "FFULLA", "FHALFA")
        )
    fractions = np.stack([full, half, 1 - full - half], axis=1)
    mass_amu = bundle.number("ABEAMA", bundle.number("ABEAM", 2), index)
    if bundle.number("XZBEAMA", 1, index) != 1 or not 1 <= mass_amu <= 3.1:
        raise UnaccountedError(f"beam {index + 1} is not of a hydrogen isotope, and has no model")
    if energy.max() > _BEAM_ENERGIES_EV[1] or energy.max() < _BEAM_ENERGIES_EV[0] or fractions.min() < -1e-3:
        raise UnaccountedError(
            f"beam {index + 1} needs an energy of 1 keV to 2 MeV in eV, and fractions of 0 to 1"
        )
    power = replace(power, values=np.maximum(power.values, 0))
    energy = np.maximum(energy, _BEAM_ENERGIES_EV[0])
    return Beam(_beam_line(bundle, index), mass_amu, power, energy, np.maximum(fractions, 0))


def _beam_line(bundle: Bundle, index: int) -> BeamLine:
    def metres(name: str, default_cm: float | None = 0) -> float:
        return bundle.number(name, default_cm, index) / 100

    def size_m(half_width: str, focus: str, divergence: str) -> float:
        focused = metres(half_width) * (1 - distance / (metres(focus) or np.inf))
        return float(
            np.hypot(focused / np.sqrt(3), distance * bundle.number(divergence, 0, index) / np.sqrt(2))
        )

    distance, source_z = metres("XLBTNA"), metres("XYBSCA")
    slope = (metres("XYBAPA") - source_z) / metres("XLBAPA") if metres("XLBAPA") and distance else 0.0
    return BeamLine(
        tangency_radius_m=abs(metres("RTCENA", None)),
        is_co_current=bundle.flag("NLCO", True, index),
        height_m=source_z + slope * distance,
        slope=slope,
        width_m=size_m("BMWIDRA", "FOCLRA", "DIVRA") or BeamLine.width_m,
        tallness_m=size_m("BMWIDZA", "FOCLZA", "DIVZA") or BeamLine.tallness_m,
    )


def _wave_powers(run: Run, trigraph: str, counter: str, switches: tuple[str, str, str]) -> dict[int, Array]:
    """By antenna, the power of each that fires, averaged over one output step."""
    bundle = run.bundle
    if bundle.names_ufile(trigraph):
        data = bundle.series(trigraph, "W", "W", (1, 2))
        channels = [data.channel(i) for i in range(len(data.axes[0]))] if data.axes else [data]
        if bundle.count(counter, len(channels), (0, _MAX_CHANNELS)) != len(channels):
            raise UnaccountedError(f"{data.file} has {len(channels)} channels, which is not {counter}")
    else:
        channels = [
            _switched(bundle, switches, i) for i in range(bundle.count(counter, None, (0, _MAX_CHANNELS)))
        ]
    means = (channel.mean(run.times_s - run.step_s / 2, run.times_s + run.step_s / 2) for channel in channels)
    return {index: np.maximum(power, 0) for index, power in enumerate(means) if power.max() > 0}


def _switched(bundle: Bundle, names: tuple[str, str, str], index: int) -> Series:
    """A constant power between the times that the namelist gives."""
    power, on_s, off_s = (bundle.number(name, index=index) for name in names)
    times_s = np.array([on_s, on_s, max(on_s, off_s), max(on_s, off_s)])
    return Series(names[0], times_s, np.array([0, 1, 1, 0.0]) * power * (off_s > on_s))


def _frequency(bundle: Bundle, name: str, index: int) -> float:
    frequency_hz = bundle.number(name, index=index)
    if frequency_hz < 1e6:
        raise UnaccountedError(f"{name}({index + 1}) is {frequency_hz:g}, which is not a frequency in Hz")
    return frequency_hz


def _has_tritium(bundle: Bundle, plasma: Plasma) -> bool:
    masses = [ion.mass_amu for ion in plasma.ions if ion.charge == 1 and ion.density_m3.any()]
    if bundle.flag("NLBEAM"):
        masses += [bundle.number("ABEAMA", 2, index) for index in range(bundle.length("ABEAMA"))]
    return any(mass > 2.5 for mass in masses)
