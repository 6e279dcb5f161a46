"""What the operators ask of a shot."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from intershot.simulator.tokamak import design
from intershot.simulator.tokamak.control import Shape
from intershot.simulator.tokamak.fields import Array

STEP_S = 0.025
"""An equilibrium is solved this often. Heating is switched at these moments too."""
FIRST_S = 0.1
"""The first equilibrium. The current rises to it from breakdown at 0 s."""

_FIRST_CURRENT_A = 2.5e5
_FLAT_TOP_S = 0.7
_RAMP_DOWN_S = 0.6
_SWITCHING_S = 2 * STEP_S
"""Heating ramps up and down over this long, so that the equilibria resolve the fast ions' energy."""


@dataclass(frozen=True)
class Heating:
    power_w: float
    on_s: float
    off_s: float

    def at(self, time_s: Array) -> Array:
        corners_s = [self.on_s, self.on_s + _SWITCHING_S, self.off_s - _SWITCHING_S, self.off_s]
        return np.asarray(np.interp(time_s, corners_s, [0, self.power_w, self.power_w, 0]))


@dataclass(frozen=True)
class Scenario:
    last_s: float
    """The last equilibrium. The current is gone one step later."""
    flat_top_current_a: float
    toroidal_field_t: float
    flat_top_shape: Shape
    flat_top_peaking: float
    greenwald_fraction: float
    confinement_factor: float
    zeff: float
    beams: tuple[Heating, ...]
    rf: Heating

    @classmethod
    def draw(cls, random: np.random.Generator) -> Self:
        def moment(earliest_s: float, latest_s: float) -> float:
            return round(round(random.uniform(earliest_s, latest_s) / STEP_S) * STEP_S, 3)

        last_s = moment(2.8, 3.3)
        ramp_down_s = last_s - _RAMP_DOWN_S
        return cls(
            last_s=last_s,
            flat_top_current_a=random.uniform(0.75e6, 1.0e6),
            toroidal_field_t=random.uniform(2.0, 2.3),
            flat_top_shape=Shape(
                r_m=design.MAJOR_RADIUS_M + random.uniform(0.0, 0.025),
                z_m=random.uniform(0.0, 0.05),
                minor_radius_m=random.uniform(0.46, 0.485),
                elongation=random.uniform(1.55, 1.75),
                triangularity=random.uniform(0.25, 0.42),
                diverted=1.0,
            ),
            flat_top_peaking=random.uniform(1.0, 1.25),
            greenwald_fraction=random.uniform(0.35, 0.5),
            confinement_factor=random.uniform(0.8, 1.0),
            zeff=random.uniform(1.4, 2.2),
            beams=(
                Heating(random.uniform(1.2e6, 2.0e6), moment(0.75, 0.95), round(ramp_down_s - 0.1, 3)),
                Heating(random.uniform(1.0e6, 2.0e6), moment(1.2, 1.4), moment(1.75, 1.95)),
            ),
            rf=Heating(random.uniform(0.4e6, 1.0e6), moment(1.0, 1.6), round(ramp_down_s, 3)),
        )

    def times_s(self) -> Array:
        return np.arange(FIRST_S, self.last_s + STEP_S / 2, STEP_S).round(3)

    def current_a(self, time_s: ArrayLike) -> Array:
        return self._ramped(time_s, _FIRST_CURRENT_A, self.flat_top_current_a, _FIRST_CURRENT_A)

    def current_peaking(self, time_s: ArrayLike) -> Array:
        """Current soaks in from the edge, so it is broad while it rises and narrow while it falls."""
        return self._ramped(time_s, 0.9, self.flat_top_peaking, 1.5)

    def density_m3(self, time_s: ArrayLike) -> Array:
        """A volume average, and a fixed part of the limit of Greenwald, Nucl. Fusion 28 (1988) 2199."""
        area_m2 = np.pi * self.flat_top_shape.minor_radius_m**2
        return self.greenwald_fraction * 1e14 * self.current_a(time_s) / area_m2

    def shape(self, time_s: float) -> Shape:
        """It grows from the inner wall, is diverted at the end of the ramp, and goes back the same way."""
        from_an_end_s = min(time_s - FIRST_S, self.last_s - time_s)
        grown, diverted = np.clip([from_an_end_s / 0.3, (from_an_end_s - 0.25) / 0.3], 0, 1).tolist()
        full = self.flat_top_shape
        minor_radius_m = _between(0.44, full.minor_radius_m, grown)
        return Shape(
            r_m=_between(design.INNER_WALL_M + minor_radius_m, full.r_m, diverted),
            z_m=_between(0.0, full.z_m, grown),
            minor_radius_m=minor_radius_m,
            elongation=_between(1.35, full.elongation, grown),
            triangularity=_between(0.1, full.triangularity, (grown + diverted) / 2),
            diverted=diverted,
        )

    def _ramped(self, time_s: ArrayLike, first: float, flat_top: float, last: float) -> Array:
        corners_s = [FIRST_S, _FLAT_TOP_S, self.last_s - _RAMP_DOWN_S, self.last_s]
        return np.asarray(
            np.interp(np.asarray(time_s, dtype=float), corners_s, [first, flat_top, flat_top, last])
        )


def _between(start: float, end: float, part: float) -> float:
    return start + part * (end - start)
