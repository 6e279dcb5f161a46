"""Fast ions that slow down where they are born (Stix, Plasma Phys. 14 (1972) 367).

Each zone holds a population on a ladder of energies. A step moves every rung down its exact slowing-down
path and shares it between the rungs on either side, which conserves both ions and energy.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from codes.transp.engine.grid import Array
from codes.transp.engine.plasma import CHARGE_C, Plasma, energy_to_ions

_LOWEST_RUNG_EV = 25.0
"""Rung k is at k² times this, whatever the run, so that time windows share one ladder."""


@dataclass(frozen=True)
class FastIons:
    """Totals for each zone, indexed [time, zone]."""

    to_electrons_w: Array
    to_ions_w: Array
    thermalised_w: Array
    """What ions still carry when they join the thermal plasma."""
    thermalised_per_s: Array
    count: Array
    energy_j: Array

    def __add__(self, other: "FastIons") -> "FastIons":
        return FastIons(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @classmethod
    def filled(cls, shape: tuple[int, ...], value: float) -> "FastIons":
        return cls(*(np.full(shape, value) for _ in fields(cls)))


def slow_down(
    plasma: Plasma, mass_amu: float, step_s: float, energies_ev: Array, shares: Array, births: Array
) -> FastIons:
    """Follow singly charged ions from none at the first time that has `births`.

    For each source of ions, `energies_ev` is indexed [time, source] and `shares` [time, source, zone].
    `births` counts the atoms injected in each step between two times, indexed [interval, step, source].
    """
    result = FastIons.filled(plasma.ne_m3.shape, 0.0)
    count = int(np.sqrt(energies_ev.max() / _LOWEST_RUNG_EV)) + 2
    ladder = _LOWEST_RUNG_EV * np.arange(count, dtype=np.float64) ** 2
    population = np.zeros((plasma.ne_m3.shape[1], len(ladder)))
    zone_starts = np.arange(len(population))[:, None] * len(ladder)
    conditions = (plasma.slowing_time_s(1, mass_amu), plasma.critical_energy_ev(mass_amu), 1.5 * plasma.ti_ev)
    slowing_s, critical_ev, thermal_ev = (_midway(part)[..., None] for part in conditions)
    birth_rungs, birth_upper = _rungs(_midway(energies_ev), ladder)
    shares = _midway(shares)

    for interval, steps in enumerate(births):
        if not (steps.any() or population.any()):
            continue
        critical, floor = critical_ev[interval], np.minimum(thermal_ev[interval], ladder)
        # E^1.5 + Ec^1.5 decays exponentially, in a third of Spitzer's time.
        path = (ladder**1.5 + critical**1.5) * np.exp(-3 * step_s / slowing_s[interval]) - critical**1.5
        stays = path > thermal_ev[interval] ** 1.5
        slowed = np.where(stays, np.cbrt(path) ** 2, floor)
        rungs, upper = _rungs(slowed, ladder)
        targets = (rungs + zone_starts).ravel()
        placed = np.zeros((len(birth_rungs[interval]), len(ladder)))
        placed[np.arange(len(placed)), birth_rungs[interval]] = 1 - birth_upper[interval]
        placed[np.arange(len(placed)), birth_rungs[interval] + 1] = birth_upper[interval]

        moving = population
        for injected in steps:
            # Half of a step's ions are born before it and half after, which is right to second order.
            half = (shares[interval].T * injected / 2) @ placed
            moving = population + half
            kept = (moving * stays).ravel()
            above = kept * upper.ravel()
            flat = np.bincount(targets, kept - above, kept.size) + np.bincount(targets + 1, above, kept.size)
            population = flat.reshape(half.shape) + half

        to_ions = critical * (energy_to_ions(ladder / critical) - energy_to_ions(slowed / critical))
        time, watts = interval + 1, moving * CHARGE_C / step_s
        result.to_ions_w[time] = (watts * to_ions).sum(axis=1)
        result.to_electrons_w[time] = (watts * (ladder - slowed - to_ions)).sum(axis=1)
        result.thermalised_w[time] = (watts * slowed * ~stays).sum(axis=1)
        result.thermalised_per_s[time] = (moving * ~stays).sum(axis=1) / step_s
        result.count[time] = population.sum(axis=1)
        result.energy_j[time] = CHARGE_C * population @ ladder
    return result


def _midway(values: Array) -> Array:
    return (values[1:] + values[:-1]) / 2


def _rungs(energy_ev: Array, ladder: Array) -> tuple[NDArray[np.intp], Array]:
    """The rung below each energy, and the share that goes to the rung above."""
    below = np.minimum(np.sqrt(energy_ev / _LOWEST_RUNG_EV).astype(np.intp), len(ladder) - 2)
    return below, (energy_ev - ladder[below]) / (ladder[below + 1] - ladder[below])
