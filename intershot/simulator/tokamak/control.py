"""The shape controller: coil currents that give chosen points one flux, and an X-point if wanted."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from intershot.simulator.tokamak import design, mesh
from intershot.simulator.tokamak.fields import Array
from intershot.simulator.tokamak.flux_map import spline

_ANGLES_RAD = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_AROUND_X_POINT_M = 0.01 * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
_X_POINT_WEIGHT = 20.0
_COST_OF_AN_AMPERE = 4e-7 * np.array([1.0] * len(design.SHAPING_COILS) + [0.1])
"""In Wb/rad of error. It keeps neighbouring coils from pulling against each other."""


@dataclass(frozen=True)
class Shape:
    """A wanted boundary, in the terms of Miller et al., Phys. Plasmas 5 (1998) 973."""

    r_m: float
    z_m: float
    minor_radius_m: float
    elongation: float
    triangularity: float
    diverted: float
    """From 0, for a smooth boundary, to 1, for one with an X-point below."""

    def points(self, angle_rad: Array) -> Array:
        r = np.cos(angle_rad + np.arcsin(self.triangularity) * np.sin(angle_rad))
        z = self.elongation * np.sin(angle_rad)
        return np.array([self.r_m + self.minor_radius_m * r, self.z_m + self.minor_radius_m * z])

    def x_point(self) -> Array:
        return self.points(np.array(-np.pi / 2)) - (0.05, 0.12)


class Controller:
    def __init__(self, shape: Shape, boundary_flux: float) -> None:
        self._boundary_flux = boundary_flux
        x_point = shape.x_point()[:, None]
        self._points = np.hstack([shape.points(_ANGLES_RAD), x_point, x_point + _AROUND_X_POINT_M])
        smooth = np.eye(len(_ANGLES_RAD), self._points.shape[1])
        # Flux that is the same on either side of a point leaves no field there.
        null = np.zeros((3, self._points.shape[1]))
        null[:, -5:] = [[3, 0, 0, 0, 0], [0, 1, -1, 0, 0], [0, 0, 0, 1, -1]]
        null[1:] *= _X_POINT_WEIGHT
        diverted = np.vstack([smooth[np.sin(_ANGLES_RAD) > -0.5], null])
        response = _coil_flux_between_cells()(self._points.T)
        self._gain = (1 - shape.diverted) * _gain(smooth, response) + shape.diverted * _gain(
            diverted, response
        )

    def coil_currents_a(self, plasma_flux: Array) -> Array:
        currents_a: Array = self._gain @ (self._boundary_flux - spline(plasma_flux).ev(*self._points))
        return currents_a


def _gain(aims: Array, response: Array) -> Array:
    """Amperes for each Wb/rad that is lacking at each point, by damped least squares over the aims."""
    damped = np.vstack([aims @ response, np.diag(_COST_OF_AN_AMPERE)])
    gain: Array = np.linalg.pinv(damped)[:, : len(aims)] @ aims
    return gain


@cache
def _coil_flux_between_cells() -> RegularGridInterpolator[np.float64]:
    return RegularGridInterpolator((mesh.R_M, mesh.Z_M), mesh.coil_flux())
