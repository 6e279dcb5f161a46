"""Neutral beam heating, from injected power to thermal plasma."""

import math
from dataclasses import dataclass

import numpy as np

from codes.transp.engine.bundle import Series
from codes.transp.engine.deposition import BeamLine, deposit, spread
from codes.transp.engine.grid import Array
from codes.transp.engine.orbits import Field
from codes.transp.engine.plasma import CHARGE_C, Plasma
from codes.transp.engine.slowing import FastIons, slow_down

_LONGEST_STEP_S = 0.004
_MOST_STEPS = 50
_ORBIT_WIDTH = 0.06
_ENERGY_DIVISORS = np.array([1.0, 2.0, 3.0])


@dataclass(frozen=True)
class Beam:
    line: BeamLine
    mass_amu: float
    power_w: Series
    energy_ev: Array
    """The full energy at each of the run's times."""
    fractions: Array
    """The shares of the beam's atoms at the full, half and third energy, indexed [time, energy]."""


@dataclass
class BeamHeating:
    injected_w: Array
    shine_through_w: Array
    orbit_loss_w: Array
    fuelling_per_s: Array
    """Confined ions born in each zone."""
    fast: FastIons

    @classmethod
    def filled(cls, shape: tuple[int, ...], value: float) -> "BeamHeating":
        injected, shine_through, orbit_loss = np.full((3, shape[0]), value)
        return cls(injected, shine_through, orbit_loss, np.full(shape, value), FastIons.filled(shape, value))


def beam_heating(
    beams: list[Beam], times_s: Array, start_s: float, field: Field, plasma: Plasma
) -> BeamHeating:
    """Heating at evenly spaced times. As in TRANSP there are no fast ions at `start_s`."""
    total = BeamHeating.filled(plasma.ne_m3.shape, 0.0)
    interval_s = float(np.ptp(times_s)) / max(len(times_s) - 1, 1) or _LONGEST_STEP_S
    steps = min(math.ceil(interval_s / _LONGEST_STEP_S - 1e-6), _MOST_STEPS)
    step_s = interval_s / steps
    starts_s = times_s[:-1, None] + step_s * np.arange(steps)
    counted_s = step_s * (starts_s > start_s - step_s / 2)

    for mass_amu in sorted({beam.mass_amu for beam in beams}):
        energies, shares, births = [], [], []
        for beam in (beam for beam in beams if beam.mass_amu == mass_amu):
            energy_ev = beam.energy_ev[:, None] / _ENERGY_DIVISORS
            ionised, confined = deposit(beam.line, mass_amu, energy_ev, field, plasma)
            share = spread(confined, _ORBIT_WIDTH)
            atoms_per_j = beam.fractions / (
                CHARGE_C * (beam.fractions * energy_ev).sum(axis=1, keepdims=True)
            )
            atoms_per_s = beam.power_w.at(times_s)[:, None] * atoms_per_j
            power_w = CHARGE_C * energy_ev * atoms_per_s
            total.injected_w += power_w.sum(axis=1)
            total.shine_through_w += (power_w * (1 - ionised.sum(axis=2))).sum(axis=1)
            total.orbit_loss_w += (power_w * (ionised - confined).sum(axis=2)).sum(axis=1)
            total.fuelling_per_s += (atoms_per_s[..., None] * share).sum(axis=1)

            injected_j = beam.power_w.mean(starts_s, starts_s + step_s) * counted_s
            births.append(injected_j[..., None] * (atoms_per_j[1:, None] + atoms_per_j[:-1, None]) / 2)
            energies.append(energy_ev)
            shares.append(share)
        sources = np.hstack(energies), np.hstack(shares), np.concatenate(births, axis=2)
        total.fast += slow_down(plasma, mass_amu, step_s, *sources)
    return total
