"""A free-boundary solution of the Grad-Shafranov equation, with the shape controller in the loop."""

from dataclasses import dataclass

import numpy as np

from intershot.simulator.tokamak import mesh
from intershot.simulator.tokamak.control import Controller, Shape
from intershot.simulator.tokamak.fields import Array
from intershot.simulator.tokamak.flux_map import FluxMap

_PRESSURE_EXPONENT = 2.3
_EDGE_PRESSURE = 0.004
_TOLERANCE = 2e-4
"""The part of the plasma's current that may still move between cells in the last step."""
_MOST_STEPS = 60


@dataclass(frozen=True)
class Request:
    """What the plasma is to be at one moment."""

    shape: Shape
    current_a: float
    stored_energy_j: float
    current_peaking: float
    """FF′ goes as (1 − ψ) to this power, which no polynomial basis holds exactly."""
    boundary_flux: float
    """Wb/rad."""


@dataclass(frozen=True)
class Equilibrium:
    flux_map: FluxMap
    coil_currents_a: Array
    cell_currents_a: Array
    pressure_scale_pa: float

    def pressure_pa(self, normalised_flux: Array) -> Array:
        return self.pressure_scale_pa * _pressure_shape(normalised_flux)


def solve(request: Request, cell_currents_a: Array | None = None) -> Equilibrium:
    """Picard iteration, from a guess at the cells' currents if there is one."""
    controller = Controller(request.shape, request.boundary_flux)
    guess_a = _parabola(request.shape) if cell_currents_a is None else cell_currents_a
    guess_a = guess_a * request.current_a / guess_a.sum()
    for _ in range(_MOST_STEPS):
        plasma_flux = mesh.plasma_flux(guess_a)
        coil_currents_a = controller.coil_currents_a(plasma_flux)
        flux_map = FluxMap(plasma_flux + mesh.coil_flux() @ coil_currents_a)
        balanced_a, pressure_scale_pa = _force_balance(flux_map, request)
        if abs(balanced_a - guess_a).sum() < _TOLERANCE * request.current_a:
            return Equilibrium(flux_map, coil_currents_a, guess_a, pressure_scale_pa)
        guess_a = balanced_a
    raise ArithmeticError(f"The simulator found no equilibrium for {request}")


def _force_balance(flux_map: FluxMap, request: Request) -> tuple[Array, float]:
    """j = R p′ + FF′ / μ₀R, with p′ scaled to the stored energy and FF′ to the rest of the current."""
    everywhere = flux_map.normalised_cells()
    inside = everywhere < 1
    flux, r_m, volume_m3 = everywhere[inside], mesh.CELL_R_M[inside], mesh.CELL_VOLUME_M3[inside]
    scale_pa = float(request.stored_energy_j / (1.5 * _pressure_shape(flux) @ volume_m3))
    depth = flux_map.axis_flux - flux_map.boundary_flux
    p_prime = scale_pa * _PRESSURE_EXPONENT * (1 - flux) ** (_PRESSURE_EXPONENT - 1) / depth
    from_pressure_a = p_prime * volume_m3 / (2 * np.pi)
    from_field = (1 - flux) ** request.current_peaking / r_m
    currents_a = np.zeros_like(everywhere)
    currents_a[inside] = (
        from_pressure_a + (request.current_a - from_pressure_a.sum()) * from_field / from_field.sum()
    )
    return currents_a, scale_pa


def _pressure_shape(normalised_flux: Array) -> Array:
    return (1 - np.clip(normalised_flux, 0, 1)) ** _PRESSURE_EXPONENT + _EDGE_PRESSURE


def _parabola(shape: Shape) -> Array:
    distance_m = np.hypot(mesh.CELL_R_M - shape.r_m, (mesh.CELL_Z_M - shape.z_m) / shape.elongation)
    parabola: Array = (1 - (distance_m / shape.minor_radius_m) ** 2).clip(0)
    return parabola
