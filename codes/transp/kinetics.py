"""The profiles that a run needs, whole and within what TRANSP accepts, with a fallback for each gap."""

from collections.abc import Mapping

import numpy as np

from codes.transp.interpolation import resample
from codes.transp.profiles import CORE_RHO, FEWEST_CHANNELS, Profile
from codes.transp.series import Array, first_span, refuse
from codes.transp.settings import TranspSettings

_PEAK_LIMITS = {
    "electron_density": (1e10, 1e16, "cm^-3"),
    "electron_temperature": (1, 2e5, "eV"),
    "ion_temperature": (1, 2e5, "eV"),
    "rotation": (0, 1e7, "rad/s"),
    "radiation": (0, 1e3, "W/cm^3"),
}
_FLOOR = 0.003
"""The least share of its peak that a density or temperature has: a fit can undershoot at the edge."""
_LEAST_ZEFF = 1.01
_MOST_DILUTION = 0.95


def kinetic_inputs(
    profiles: Mapping[str, Profile], settings: TranspSettings, impurity_charge: float, grid_s: Array
) -> tuple[dict[str, Array], list[str]]:
    """NER, TER, TI2, ZF2 and, where measured, OMG and BOL; and the shortfalls."""
    shortfalls = [
        f"{name} is missing ({reason})." for p in profiles.values() for name, reason in p.missing.items()
    ]
    for quantity, (least, most, units) in _PEAK_LIMITS.items():
        peak = np.abs(profiles[quantity].values).max(axis=1)
        fault = f"The peak of {describe(quantity, settings)} is not between {least:g} and {most:g} {units}"
        refuse((peak < least) | (peak > most), grid_s, fault)

    def required(quantity: str) -> Array:
        refuse(~profiles[quantity].is_measured, grid_s, too_few_channels(quantity, settings))
        return _floored(profiles[quantity].values)

    def optional(quantity: str, fallback: str, relative_to: Array | float = 1) -> Array | None:
        profile, name = profiles[quantity], describe(quantity, settings)
        if not (measured := profile.is_measured).any():
            if getattr(settings, quantity):
                shortfalls.append(f"{name} has no usable data, so {fallback}.")
            return None
        if not measured.all():
            span = first_span(grid_s, ~measured)
            shortfalls.append(f"{name} has no usable data {span}, so it is filled in from the nearest times.")
        return resample(grid_s[measured], (profile.values / relative_to)[measured], grid_s) * relative_to

    inputs = {"NER": required("electron_density"), "TER": required("electron_temperature")}
    ion_temperature = optional("ion_temperature", "it equals the electrons'", relative_to=inputs["TER"])
    inputs["TI2"] = inputs["TER"] if ion_temperature is None else _floored(ion_temperature)

    zeff = optional("zeff", f"it is taken as {settings.assumed_zeff:g}")
    zeff = np.full_like(inputs["NER"], settings.assumed_zeff) if zeff is None else zeff
    most_zeff = 1 + _MOST_DILUTION * (impurity_charge - 1)
    if (too_high := zeff.max(axis=1) > most_zeff).any():
        span = first_span(grid_s, too_high)
        shortfalls.append(
            f"Zeff {span} leaves no main ions beside this impurity; it is cut to {most_zeff:.3g}."
        )
    inputs["ZF2"] = zeff.clip(_LEAST_ZEFF, most_zeff)

    if (rotation := optional("rotation", "the plasma does not rotate")) is not None:
        inputs["OMG"] = rotation
    if (radiation := optional("radiation", "the engine's own model applies")) is not None:
        inputs["BOL"] = radiation.clip(0)
    return inputs, shortfalls


def describe(quantity: str, settings: TranspSettings) -> str:
    return " with ".join(f"{quantity}.{name}" for name in getattr(settings, quantity))


def too_few_channels(quantity: str, settings: TranspSettings) -> str:
    return (
        f"{describe(quantity, settings)} lacks the {FEWEST_CHANNELS} valid channels in the plasma, "
        f"on both sides of rho {CORE_RHO}, that a fit needs"
    )


def _floored(values: Array) -> Array:
    floored: Array = np.maximum(values, _FLOOR * np.abs(values).max(axis=1, keepdims=True))
    return floored
