"""Beam and RF powers on the run's times."""

import numpy as np

from codes.protocol import Signals
from codes.transp.series import Array, against_time, average, refuse, trace
from codes.transp.settings import TranspSettings
from codes.transp.setup import Beam, TranspSetup
from connectors.signals import Missing

_MOST_POWER_W = 1e9
_MOST_VOLTAGE_V = 2e6
_OFFSET_W = 1e5
"""What a source that is off may read, besides a twentieth of its peak."""


def heating_inputs(
    setup: TranspSetup, settings: TranspSettings, signals: Signals, grid_s: Array
) -> tuple[dict[str, Array], list[str]]:
    """NB2, RFP and ECP, indexed [time][channel], and the shortfalls."""
    step_s, shortfalls = settings.time_step_s, []

    def power_w(name: str) -> Array:
        if isinstance(signal := signals[name], Missing):
            shortfalls.append(f"{name} is missing ({signal.reason}), so it is taken as off.")
            return np.zeros(len(grid_s))
        power = trace(name, signal, "W", grid_s, step_s)
        # A source's digitiser often runs only around its pulse.
        times_s, samples = against_time(name, signal, "W")
        off_w = _OFFSET_W + np.abs(np.nan_to_num(samples)).max() / 20
        power[(grid_s < times_s[0]) & (abs(samples[0, 0]) < off_w)] = 0
        power[(grid_s > times_s[-1]) & (abs(samples[-1, 0]) < off_w)] = 0
        refuse(np.isnan(power), grid_s, f"{name} has no valid data")
        refuse(power < -off_w, grid_s, f"{name} is negative")
        refuse(power > _MOST_POWER_W, grid_s, f"{name} is over {_MOST_POWER_W:g} W")
        return power.clip(0)

    def voltage_v(name: str, beam: Beam) -> Array:
        signal = signals.get(name)
        if isinstance(signal, Missing):
            shortfalls.append(
                f"{name} is missing ({signal.reason}), so it is taken as {beam.energy_kev:g} kV."
            )
        elif signal:
            times_s, samples = against_time(name, signal, "V")
            # Between the pulses of a modulated beam the voltage is zero, and no ion has that energy.
            size = np.abs(np.nan_to_num(samples[:, 0]))
            if (on := size > max(size.max() / 2, 1e3)).any():
                voltage = average(times_s[on], size[on], grid_s, step_s / 2)
                refuse(voltage > _MOST_VOLTAGE_V, grid_s, f"{name} is over {_MOST_VOLTAGE_V:g} V")
                return voltage
        return np.full(len(grid_s), 1e3 * beam.energy_kev)

    inputs = {}
    if beams := setup.beams:
        always = np.ones(len(grid_s))
        columns = [power_w(f"beams.{name}") if name in settings.beams else 0 * always for name in beams]
        columns += [voltage_v(f"beams.{name}.voltage", beam) for name, beam in beams.items()]
        columns += [beam.full_fraction * always for beam in beams.values()]
        columns += [beam.half_fraction * always for beam in beams.values()]
        inputs["NB2"] = np.column_stack(columns)
    for trigraph, kind in (("RFP", "icrf"), ("ECP", "ech")):
        if names := getattr(setup, kind):
            inputs[trigraph] = np.column_stack([power_w(f"{kind}.{name}") for name in names])
    return inputs, shortfalls
