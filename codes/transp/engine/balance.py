"""The power balance: the heating left for conduction, and the diffusivity and confinement that follow."""

from dataclasses import dataclass

import numpy as np

from codes.transp.engine.geometry import Geometry
from codes.transp.engine.grid import Array, per_zone, rate, ratio, slope_on_edges, to_edges
from codes.transp.engine.plasma import CHARGE_C, Plasma


@dataclass(frozen=True)
class Species:
    """The electrons or the ions, in zones."""

    density_m3: Array
    temperature_ev: Array
    heating_w_m3: Array
    exchange_w_m3: Array
    """Gained from the other species."""
    loss_w_m3: Array
    """Lost other than by conduction and convection, as by radiation."""
    fuelling_m3_s: Array
    convected: float = 1.5
    """The energy that a particle carries, in units of the temperature."""


@dataclass(frozen=True)
class Balance:
    """Power densities are in zones and the rest on edges."""

    heating_w_m3: Array
    """With compression."""
    compression_w_m3: Array
    gain_w_m3: Array
    convection_w_m3: Array
    conduction_w_m3: Array
    energy_j: Array
    outflow_w: Array
    """Heating less the gain in energy, before the exchange between species."""
    confinement_s: Array
    diffusivity_m2_s: Array


def balance(times_s: Array, geometry: Geometry, species: Species) -> Balance:
    volume = geometry.zone_volume_m3
    pressure = CHARGE_C * species.density_m3 * species.temperature_ev
    gain = rate(1.5 * pressure * volume, times_s) / volume
    compression = -pressure * rate(volume, times_s) / volume
    heating = species.heating_w_m3 + compression

    leaving_per_s = geometry.enclosed(
        species.fuelling_m3_s - rate(species.density_m3 * volume, times_s) / volume
    )
    convected_w = species.convected * CHARGE_C * to_edges(species.temperature_ev) * leaving_per_s
    conducted_w = geometry.enclosed(heating - gain + species.exchange_w_m3 - species.loss_w_m3) - convected_w
    # TRANSP divides by area times <|grad rho|>, where textbooks have dV/d(rho) <|grad rho|²>.
    conductance = geometry.surface_m2 * geometry.gradient_per_m * CHARGE_C * to_edges(species.density_m3)
    fall = -slope_on_edges(species.temperature_ev)
    energy = geometry.enclosed(1.5 * pressure)
    return Balance(
        heating_w_m3=heating,
        compression_w_m3=compression,
        gain_w_m3=gain,
        convection_w_m3=per_zone(convected_w) / volume,
        conduction_w_m3=per_zone(conducted_w) / volume,
        energy_j=energy,
        outflow_w=geometry.enclosed(heating - gain),
        confinement_s=ratio(energy, geometry.enclosed(heating - gain + species.exchange_w_m3)),
        diffusivity_m2_s=ratio(conducted_w * np.sign(fall), conductance * np.abs(fall)),
    )


def confinement_s(electrons: Balance, ions: Balance) -> Array:
    """Thermal energy over the power that leaves, radiation included, inside each edge."""
    return ratio(electrons.energy_j + ions.energy_j, electrons.outflow_w + ions.outflow_w)


def line_density_m3(geometry: Geometry, plasma: Plasma) -> Array:
    """The mean along the midplane."""
    minor = geometry.minor_radius_m
    return np.asarray((plasma.ne_m3 * per_zone(minor)).sum(axis=1) / minor[:, -1])


def ipb98y2_s(geometry: Geometry, plasma: Plasma, current_a: Array, r_bt_tm: Array, loss_w: Array) -> Array:
    """ITER Physics Basis, Nucl. Fusion 39 (1999) 2175, equation 20. Zero where no power leaves."""
    major, minor = geometry.major_radius_m[:, -1], geometry.minor_radius_m[:, -1]
    elongation = geometry.area_m2[:, -1] / (np.pi * minor**2)
    at_one_megawatt = (
        0.0562
        * (current_a / 1e6) ** 0.93
        * (r_bt_tm / major) ** 0.15
        * (line_density_m3(geometry, plasma) / 1e19) ** 0.41
        * plasma.main_mass_amu**0.19
        * major**1.97
        * (minor / major) ** 0.58
        * elongation**0.78
    )
    return ratio(at_one_megawatt, np.maximum(loss_w / 1e6, 0) ** 0.69)
