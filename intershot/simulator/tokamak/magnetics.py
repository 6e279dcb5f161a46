"""The magnetic diagnostics as a digitiser records them, and the set-up that undoes their errors."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from connectors.signals import Signal
from intershot.simulator.tokamak import design, mesh
from intershot.simulator.tokamak.discharge import Currents
from intershot.simulator.tokamak.fields import Array

BRANCH = ".MAGNETICS"

_TIME_S: Array = np.arange(-2000, 8401) / 2000
_FIELD_CORNERS_S = (-0.7, -0.3, 3.65, 3.9)
_QUIET_MS = {"offset_ms": [-1000.0, -750.0], "drift_ms": [3950.0, 4200.0]}
"""Before and after every coil's pulse."""
_BIT = 0.05
"""One step of the digitiser, as a part of the noise."""
_OFFSET, _DRIFT_PER_S = 10.0, 3.0
"""The scatter of each from shot to shot, in units of a channel's noise."""


@dataclass(frozen=True)
class _Sensor:
    name: str
    units: str
    per_unit: float
    """The size of one of those units in T, Wb/rad or A."""
    noise: float
    """One sample's standard deviation, in T, Wb/rad or A."""
    pickup: dict[str, float] = field(default_factory=dict)


def _tilt(number: int) -> float:
    """Each sensor is mounted a little askew, and so sees some of the toroidal field."""
    return round(0.006 * float(np.sin(2.4 * number)), 6)


_CURRENT = _Sensor("IP", "MA", 1e6, 1e3, {design.SOLENOID.name: 0.8})
_FIELD = _Sensor("BT", "T", 1.0, 1e-3)
_PROBES = [_Sensor(name, "mT", 1e-3, 8e-4, {"field": _tilt(n)}) for n, name in enumerate(design.PROBES, 1)]
_LOOPS = [
    _Sensor(name, "Wb", 1 / (2 * np.pi), 3e-4, {"field": _tilt(n) / 4})
    for n, name in enumerate(design.LOOPS, 1)
]
_COILS = [_Sensor(coil.name, "kA", 1e3, 10.0) for coil in design.COILS]
_SENSORS = [_CURRENT, _FIELD, *_PROBES, *_LOOPS, *_COILS]


def measure_magnetics(currents: Currents, field_t: float, random: np.random.Generator) -> dict[str, Signal]:
    columns = [
        currents.cells_a.sum(axis=(1, 2)),
        mesh.sensor_readings(currents.coils_a, currents.cells_a),
        currents.coils_a,
    ]
    between = make_interp_spline(currents.time_s, np.column_stack(columns), k=1)
    current_a, *others = between(_TIME_S.clip(currents.time_s[0], currents.time_s[-1])).T
    toroidal_t = np.interp(_TIME_S, _FIELD_CORNERS_S, [0, field_t, field_t, 0])
    exact = dict(zip((sensor.name for sensor in _SENSORS), [current_a, toroidal_t, *others], strict=True))
    exact["field"] = toroidal_t

    axes = (Signal(_TIME_S, "s"),)
    nodes = {}
    for sensor in _SENSORS:
        offset, drift = random.normal(0, [_OFFSET, _DRIFT_PER_S])
        error = sensor.noise * (random.standard_normal(len(_TIME_S)) + offset + drift * _TIME_S)
        pickup = sum(share * exact[name] for name, share in sensor.pickup.items())
        recorded = (exact[sensor.name] + pickup + error) / sensor.per_unit
        nodes[f"{BRANCH}:{sensor.name}"] = Signal(recorded.astype(np.float32), sensor.units, axes)
    return nodes


def efit_setup(tree: str) -> dict[str, Any]:
    """Where the `efit` code finds these signals, and how it corrects them."""

    def treatment(sensor: _Sensor, name: str = "{name}") -> dict[str, Any]:
        source = {"expression": f"\\{tree}::TOP{BRANCH}:{name}", "time_base": "magnetics"}
        return {"source": source, "bit": sensor.noise * _BIT, **_QUIET_MS}

    def each_with_pickup(sensors: list[_Sensor]) -> list[dict[str, Any]]:
        return [{"name": sensor.name, "pickup": sensor.pickup} for sensor in sensors]

    turns = design.SHAPING_COILS[0].turns_per_pack
    return {
        "current": treatment(_CURRENT, _CURRENT.name) | {"pickup": _CURRENT.pickup},
        "field": treatment(_FIELD, _FIELD.name),
        "field_radius_m": design.MAJOR_RADIUS_M,
        "probes": treatment(_PROBES[0]) | {"channels": each_with_pickup(_PROBES)},
        "flux_loops": treatment(_LOOPS[0]) | {"channels": each_with_pickup(_LOOPS)},
        "f_coils": treatment(_COILS[0])
        | {
            "scale": turns,
            "bit": turns * _COILS[0].noise * _BIT,
            "channels": [coil.name for coil in design.SHAPING_COILS],
        },
        "e_coils": treatment(_COILS[-1]) | {"channels": [design.SOLENOID.name]},
    }
