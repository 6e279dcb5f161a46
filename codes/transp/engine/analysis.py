"""One run, from its bundle to its power balance.

A source that cannot be accounted for becomes NaN, so arithmetic itself finds everything that depends on it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from codes.transp.engine import sources
from codes.transp.engine.balance import Balance, Species, balance
from codes.transp.engine.beams import BeamHeating, beam_heating
from codes.transp.engine.bundle import Bundle, UnaccountedError
from codes.transp.engine.current import Current, current_from_q, edge_q, poloidal_flux_wb_rad, relaxed_current
from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, per_zone
from codes.transp.engine.orbits import Field
from codes.transp.engine.plasma import Plasma
from codes.transp.engine.profiles import Run, read_plasma
from codes.transp.engine.surfaces import read_geometry
from connectors.errors import PermanentError

MAX_ZONES = 400
MAX_TIMES = 20_000
MAX_POINTS = 1_000_000
"""Times multiplied by zones."""

_T = TypeVar("_T")


@dataclass(frozen=True)
class Analysis:
    run: Run
    reported: slice
    """The run's own times; one more on either side may serve the derivatives."""
    plasma: Plasma
    current_a: Array
    field: Field
    flux_wb: Array
    current: Current
    beams: BeamHeating
    icrf_electrons_w_m3: Array
    icrf_ions_w_m3: Array
    ech_w_m3: Array
    radiation_w_m3: Array
    exchange_w_m3: Array
    electrons: Balance
    ions: Balance
    unaccounted: list[str]
    """A sentence for each source or sink that is NaN."""


def analyse(bundle: Bundle) -> Analysis:
    if bundle.number("LPREDICTIVE_MODE", 0):
        raise PermanentError("LPREDICTIVE_MODE asks for predicted profiles; this engine only interprets data")
    run, reported = _run(bundle)
    times_s, geometry, unknown = run.times_s, run.geometry, run.filled(np.nan)
    unaccounted: list[str] = []

    def accounted(what: str, read: Callable[[], _T], otherwise: _T) -> _T:
        try:
            return read()
        except UnaccountedError as error:
            unaccounted.append(f"{what} is not accounted for: {error}.")
            return otherwise

    plasma = read_plasma(run)
    current_a, r_bt_tm = np.abs(run.trace("CUR", "A", "A")), _vacuum_field(run)
    flux_wb = _toroidal_flux(run, r_bt_tm)
    _check_sizes(geometry, current_a, flux_wb)
    current = _current(run, plasma, current_a, flux_wb)
    field = Field(geometry, poloidal_flux_wb_rad(flux_wb, current.q), r_bt_tm)
    beams = accounted(
        "Beam heating (NLBEAM)",
        lambda: beam_heating(sources.read_beams(run), times_s, times_s[reported.start], field, plasma),
        BeamHeating.filled(unknown.shape, np.nan),
    )
    icrf = accounted(
        "ICRF heating (NLICRF)", lambda: sources.read_icrf(run, plasma, r_bt_tm), (unknown, unknown)
    )
    ech = accounted("ECH (NLECH, NLTORAY)", lambda: sources.read_ech(run, plasma, r_bt_tm), unknown)
    other = accounted("Some heating", lambda: sources.read_other_heating(run, plasma), unknown)
    pellets = accounted("Fuelling", lambda: sources.read_pellets(run), unknown)
    radiation = accounted("Radiation", lambda: sources.read_radiation(run, plasma, r_bt_tm), unknown)
    exchange = accounted("Electron-ion exchange", lambda: _exchange(bundle, plasma), unknown)

    volume, fast = geometry.zone_volume_m3, beams.fast
    if np.isnan(fast.count).any():
        bundle.notes.append("Beam ions are counted as thermal ions, since their density is not known.")
    thermal = plasma.diluted(np.nan_to_num(fast.count) / volume)
    electrons = Species(
        thermal.ne_m3,
        thermal.te_ev,
        heating_w_m3=current.ohmic_w_m3 + fast.to_electrons_w / volume + icrf[0] + ech + other,
        exchange_w_m3=-exchange,
        loss_w_m3=radiation,
        fuelling_m3_s=beams.fuelling_per_s / volume + pellets,
        convected=2.5 * bundle.number("ALPH0E", 0.6),
    )
    ions = Species(
        thermal.ni_m3,
        thermal.ti_ev,
        heating_w_m3=(fast.to_ions_w + fast.thermalised_w) / volume + icrf[1] + other,
        exchange_w_m3=exchange,
        loss_w_m3=run.filled(0),
        fuelling_m3_s=fast.thermalised_per_s / volume + pellets,
        convected=2.5 * bundle.number("ALPH0I", 0.6),
    )
    return Analysis(
        run=run,
        reported=reported,
        plasma=thermal,
        current_a=current_a,
        field=field,
        flux_wb=flux_wb,
        current=current,
        beams=beams,
        icrf_electrons_w_m3=icrf[0],
        icrf_ions_w_m3=icrf[1],
        ech_w_m3=ech,
        radiation_w_m3=radiation,
        exchange_w_m3=exchange,
        electrons=balance(times_s, geometry, electrons),
        ions=balance(times_s, geometry, ions),
        unaccounted=unaccounted,
    )


def _run(bundle: Bundle) -> tuple[Run, slice]:
    step = "STEDIT" if bundle.length("STEDIT") and not bundle.length("SEDIT") else "SEDIT"
    for name in ("TINIT", "FTIME", step):
        if bundle.length(name) > 1:
            raise PermanentError(f"{name} has several values; write one number, with a decimal point")
    start_s, end_s, step_s = bundle.number("TINIT"), bundle.number("FTIME"), bundle.number(step)
    zones = bundle.count("NZONES", 20, (4, MAX_ZONES))
    if end_s < start_s or step_s <= 0:
        raise PermanentError(f"TINIT={start_s:g}, FTIME={end_s:g} and {step}={step_s:g} give no times")
    most = min(MAX_TIMES, MAX_POINTS // zones)
    if (end_s - start_s) / step_s >= most:
        raise PermanentError(f"{step}={step_s:g} gives over {most} times, the limit for {zones} zones")
    count = math.floor((end_s - start_s) / step_s + 1e-3) + 1

    measured = [bundle.series("NER", "cm^-3", "m^-3", (2,)), bundle.series("TER", "eV", "eV", (2,))]
    first_s, last_s, slack_s = -math.inf, math.inf, step_s / 100
    for series in (series for series in measured if len(series.times_s) > 1):
        own_first, own_last = series.times_s[0] - slack_s, series.times_s[-1] + slack_s
        span = f"{series.file} covers {series.times_s[0]:g} to {series.times_s[-1]:g} s"
        if own_first > end_s or own_last < start_s:
            raise PermanentError(f"{span}, and the run is from {start_s:g} to {end_s:g} s")
        if own_first > start_s or own_last < end_s:
            bundle.notes.append(f"{span}, and is held constant beyond.")
        first_s, last_s = max(first_s, own_first), min(last_s, own_last)
    before, after = int(start_s - step_s >= first_s), int(start_s + count * step_s <= last_s)
    times_s = start_s + step_s * np.arange(-before, count + after, dtype=np.float64)
    return Run(bundle, times_s, step_s, read_geometry(bundle, times_s, zones)), slice(before, before + count)


def _vacuum_field(run: Run) -> Array:
    if run.bundle.names_ufile("GRB") and not run.bundle.names_ufile("RBZ"):
        r_bt_tm = np.abs(run.profile("GRB", "T*cm", "T*m", on_edges=True)[:, -1])
    else:
        r_bt_tm = np.abs(run.trace("RBZ", "T*cm", "T*m"))
    return _nonzero(run, "The toroidal field", r_bt_tm)


def _toroidal_flux(run: Run, r_bt_tm: Array) -> Array:
    if run.bundle.names_ufile("TRF"):
        return _nonzero(run, "The toroidal flux (TRF)", np.abs(run.trace("TRF", "Wb", "Wb")))
    field = np.abs(run.profile("GRB", "T*cm", "T*m")) if run.bundle.names_ufile("GRB") else r_bt_tm[:, None]
    return _nonzero(run, "The toroidal flux", (field * per_zone(run.geometry.area_over_r_m)).sum(axis=1))


def _check_sizes(geometry: Geometry, current_a: Array, flux_wb: Array) -> None:
    """A label without units is taken to mean TRANSP's, which shows here if it was wrong."""
    q = edge_q(geometry, current_a, flux_wb).max()
    for name, size, least, ufiles in (
        ("minor radius in m", geometry.minor_radius_m.max(), 0.03, "the surfaces"),
        ("current in A", current_a.max(), 1e3, "CUR"),
        ("safety factor at the edge", q, 0.5, "CUR, RBZ and TRF"),
    ):
        if size < least:
            raise PermanentError(f"The plasma's {name} is at most {size:.3g}: check the units of {ufiles}")


def _current(run: Run, plasma: Plasma, current_a: Array, flux_wb: Array) -> Current:
    if run.bundle.flag("NLMDIF"):
        run.bundle.notes.append("NLMDIF asks for current diffusion, which is not solved.")
    if run.bundle.names_ufile("QPR"):
        q = _nonzero(run, "q (QPR)", np.abs(run.profile("QPR", on_edges=True)))
        return current_from_q(run.geometry, plasma, current_a, flux_wb, q)
    run.bundle.notes.append("There is no QPR ufile, so the current has its stationary profile.")
    return relaxed_current(run.geometry, plasma, current_a, flux_wb)


def _exchange(bundle: Bundle, plasma: Plasma) -> Array:
    if not bundle.names_ufile("TI2") and bundle.number("FIEFAC", 1):
        raise UnaccountedError("there is no TI2 ufile, so Ti is taken from Te")
    return plasma.exchange_w_m3()


def _nonzero(run: Run, name: str, values: Array) -> Array:
    if not values.all():
        raise PermanentError(f"{name} is zero at {run.times_s[np.argwhere(values == 0)[0, 0]]:.6g} s")
    return values
