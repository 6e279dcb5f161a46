"""The shape of a map of poloidal flux that peaks on the magnetic axis: its axis, X-point and surfaces."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import RectBivariateSpline

from intershot.simulator.tokamak import design, mesh
from intershot.simulator.tokamak.fields import Array

RAYS = 128

_WALL_R_M, _WALL_Z_M, _ = design.along_wall(360)
_CORE = (abs(mesh.CELL_R_M - design.MAJOR_RADIUS_M) < 0.35) & (abs(mesh.CELL_Z_M) < 0.35)
_DIVERTOR = mesh.IN_VESSEL & (mesh.CELL_Z_M < -0.6)
_STEP_M = 1e-3
_STENCIL_R_M, _STENCIL_Z_M = _STEP_M * np.mgrid[-1:2, -1:2]


def spline(flux: Array) -> RectBivariateSpline:
    return RectBivariateSpline(mesh.R_M, mesh.Z_M, flux)


class FluxMap:
    """Points are arrays of R and Z in metres, and flux is in Wb/rad."""

    def __init__(self, flux: Array) -> None:
        self.flux = flux
        self._spline = spline(flux)
        self.axis = self._null_near(int(np.where(_CORE, flux, -np.inf).argmax()))
        self.axis_flux = float(self._spline.ev(*self.axis))

        slope = np.hypot(*np.gradient(flux, mesh.R_M, mesh.Z_M))
        null = self._null_near(int(np.where(_DIVERTOR, slope, np.inf).argmin()))
        has_null = bool(mesh.inside_wall(*null))
        # Below an X-point the flux rises again, in a region that is no part of the plasma.
        self._floor_m = null[1] if has_null else -np.inf
        facing = self._floor_m < _WALL_Z_M
        wall_flux = float(self._spline.ev(_WALL_R_M[facing], _WALL_Z_M[facing]).max())
        null_flux = float(self._spline.ev(*null)) if has_null else -np.inf
        self.x_point = null if null_flux > wall_flux else None
        self.boundary_flux = max(wall_flux, null_flux)

    def normalised(self, r_m: ArrayLike, z_m: ArrayLike) -> Array:
        """0 on the axis and 1 on the boundary."""
        return self._scaled(self._spline.ev(np.asarray(r_m), np.asarray(z_m)))

    def normalised_cells(self) -> Array:
        """The same for every cell, and 1 outside the plasma."""
        candidates = mesh.IN_VESSEL & (self._floor_m < mesh.CELL_Z_M)
        return np.where(candidates, self._scaled(self.flux).clip(0, 1), 1.0)

    def surface(self, level: float) -> Array:
        """R and Z where evenly spaced rays from the axis cross a level. The first is aimed at the X-point."""
        aim_r_m, aim_z_m = (0.0, -1.0) if self.x_point is None else self.x_point - self.axis
        angle_rad = np.arctan2(aim_z_m, aim_r_m) + 2 * np.pi * np.arange(RAYS) / RAYS
        rays = np.array([np.cos(angle_rad), np.sin(angle_rad)])
        within_m, step_m = np.zeros(RAYS), 0.64
        for _ in range(15):
            r_m, z_m = self.axis[:, None] + (within_m + step_m) * rays
            within = (self.normalised(r_m, z_m) < level) & (z_m > self._floor_m)
            within_m += step_m * (within & (r_m > design.INNER_WALL_M))
            step_m /= 2
        surface: Array = self.axis[:, None] + (within_m + step_m) * rays
        return surface

    def safety_factor(self, level: float, r_b_toroidal_t_m: float) -> float:
        """q = (F / 2π) ∮ dl / (R |∇ψ|) (Wesson, Tokamaks, section 3.4), taken over the rays' angle."""
        r_m, z_m = self.surface(level)
        out_r_m, out_z_m = r_m - self.axis[0], z_m - self.axis[1]
        fall = -(out_r_m * self._spline.ev(r_m, z_m, dx=1) + out_z_m * self._spline.ev(r_m, z_m, dy=1))
        return float(r_b_toroidal_t_m * np.mean((out_r_m**2 + out_z_m**2) / (r_m * fall)))

    def _scaled(self, flux: Array) -> Array:
        return (self.axis_flux - flux) / (self.axis_flux - self.boundary_flux)

    def _null_near(self, cell: int) -> Array:
        """Newton's method for a zero of the poloidal field. If it finds none, the point is NaN."""
        point = np.array([mesh.CELL_R_M.flat[cell], mesh.CELL_Z_M.flat[cell]])
        for _ in range(6):
            f = self._spline.ev(point[0] + _STENCIL_R_M, point[1] + _STENCIL_Z_M)
            slope = np.array([f[2, 1] - f[0, 1], f[1, 2] - f[1, 0]]) / 2
            twist = (f[2, 2] - f[2, 0] - f[0, 2] + f[0, 0]) / 4
            bend = [[f[2, 1] - 2 * f[1, 1] + f[0, 1], twist], [twist, f[1, 2] - 2 * f[1, 1] + f[1, 0]]]
            step_m = _STEP_M * np.linalg.solve(bend, slope)
            point -= step_m
            if np.hypot(*step_m) < 2e-4:
                return point
            if np.hypot(*step_m) > 0.05 or not mesh.inside_wall(*point):
                break
        return np.full(2, np.nan)
