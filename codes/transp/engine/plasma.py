"""The thermal plasma, and the collision rates that follow from it."""

from dataclasses import dataclass, replace

import numpy as np

from codes.transp.engine.grid import Array

CHARGE_C = 1.602176634e-19
AMU_KG = 1.66053906892e-27
MU0 = 4e-7 * np.pi


@dataclass(frozen=True)
class Ion:
    charge: float
    mass_amu: float
    density_m3: Array
    is_impurity: bool = False


@dataclass(frozen=True)
class Plasma:
    """Profiles in zones. All ions share one temperature."""

    ne_m3: Array
    te_ev: Array
    ti_ev: Array
    zeff: Array
    ions: tuple[Ion, ...]

    @property
    def ni_m3(self) -> Array:
        return np.asarray(sum(ion.density_m3 for ion in self.ions))

    @property
    def electron_energy_j_m3(self) -> Array:
        return 1.5 * CHARGE_C * self.ne_m3 * self.te_ev

    @property
    def ion_energy_j_m3(self) -> Array:
        return 1.5 * CHARGE_C * self.ni_m3 * self.ti_ev

    @property
    def main_mass_amu(self) -> float:
        main = [ion for ion in self.ions if not ion.is_impurity]
        return float(np.average([i.mass_amu for i in main], weights=[i.density_m3.sum() + 1 for i in main]))

    @property
    def coulomb_log(self) -> Array:
        """For electrons (Sauter, Angioni and Lin-Liu, Phys. Plasmas 6 (1999) 2834, equation 18d)."""
        return np.asarray(31.3 - np.log(np.sqrt(self.ne_m3) / self.te_ev))

    def exchange_w_m3(self) -> Array:
        """Collisional power from electrons to ions (NRL Plasma Formulary, thermal equilibration)."""
        frequency = 3.2e-15 * self.coulomb_log * self._charge_squared_by_mass() / self.te_ev**1.5
        return 1.5 * CHARGE_C * self.ne_m3 * frequency * (self.te_ev - self.ti_ev)

    def slowing_time_s(self, charge: float, mass_amu: float) -> Array:
        """Spitzer's time for a fast ion's momentum on electrons (Stix, Plasma Phys. 14 (1972) 367)."""
        return 6.27e14 * mass_amu * self.te_ev**1.5 / (charge**2 * self.ne_m3 * self.coulomb_log)

    def critical_energy_ev(self, mass_amu: float) -> Array:
        """Where a fast ion heats electrons and ions equally (Stix 1972)."""
        return 14.8 * mass_amu * self.te_ev * (self._charge_squared_by_mass() / self.ne_m3) ** (2 / 3)

    def diluted(self, fast_charge_m3: Array) -> "Plasma":
        """With fast ions in the place of main ions, since the measured electrons neutralise both."""
        main_charge = sum(ion.charge * ion.density_m3 for ion in self.ions if not ion.is_impurity)
        left = np.clip(1 - fast_charge_m3 / np.maximum(main_charge, 1), 0, 1)
        ions = [
            ion if ion.is_impurity else replace(ion, density_m3=ion.density_m3 * left) for ion in self.ions
        ]
        return replace(self, ions=tuple(ions))

    def _charge_squared_by_mass(self) -> Array:
        return np.asarray(sum(ion.density_m3 * ion.charge**2 / ion.mass_amu for ion in self.ions))


def energy_to_ions(energy: Array) -> Array:
    """What a fast ion gives to ions as it stops, with both in units of the critical energy (Stix 1972)."""
    root = np.sqrt(energy)
    angle = np.arctan((2 * root - 1) / np.sqrt(3)) + np.pi / 6
    return np.asarray(np.log((1 - root + energy) / (1 + root) ** 2) / 3 + 2 / np.sqrt(3) * angle)
