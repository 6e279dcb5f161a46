"""The known equilibria obey laws that the solver does not use."""

import numpy as np
import pytest
from scipy.constants import mu_0

from intershot.simulator.tokamak import design, mesh
from intershot.simulator.tokamak.discharge import run_discharge
from intershot.simulator.tokamak.flux_map import spline
from intershot.simulator.tokamak.scenario import Scenario
from intershot.simulator.tokamak.truth import truth_of


@pytest.fixture(scope="module")
def discharge():
    return run_discharge(Scenario.draw(np.random.default_rng(5)))


@pytest.fixture(scope="module")
def truth(discharge):
    return truth_of(discharge)


def field_on(equilibrium, r_m, z_m):
    flux = spline(equilibrium.flux_map.flux)
    return -flux.ev(r_m, z_m, dy=1) / r_m, flux.ev(r_m, z_m, dx=1) / r_m


def sides(r_m, z_m):
    """The middle of each side of a polygon, and the side itself."""
    along_r, along_z = np.roll(r_m, -1) - r_m, np.roll(z_m, -1) - z_m
    return r_m + along_r / 2, z_m + along_z / 2, along_r, along_z


@pytest.mark.parametrize("row", [0, 9, 30, -1])
def test_field_round_the_boundary_gives_the_current(discharge, truth, row):
    r_m, z_m, along_r, along_z = sides(truth.boundary_r_m[row], truth.boundary_z_m[row])
    b_r, b_z = field_on(discharge.equilibria[row], r_m, z_m)
    asked_a = discharge.scenario.current_a(truth.time_s[row])
    assert -(b_r @ along_r + b_z @ along_z) / mu_0 == pytest.approx(asked_a, rel=2e-3)


@pytest.mark.parametrize("row", [0, 9, 30, -1])
def test_forces_balance_as_the_virial_theorem_demands(discharge, truth, row):
    """∫ (4μ₀p + 2Bz²) dV = ∮ Bp² R n_R dS, a virial relation in which the toroidal field cancels."""
    equilibrium = discharge.equilibria[row]
    r_m, z_m, _, along_z = sides(truth.boundary_r_m[row], truth.boundary_z_m[row])
    push = 2 * np.pi * r_m * np.hypot(*field_on(equilibrium, r_m, z_m)) ** 2
    inside = equilibrium.flux_map.normalised_cells() < 1
    b_z = field_on(equilibrium, mesh.CELL_R_M[inside], mesh.CELL_Z_M[inside])[1]
    volumes_m3 = mesh.CELL_VOLUME_M3[inside]
    edge_pa = equilibrium.pressure_pa(np.array(1.0))
    pressure = 2 * mu_0 * (truth.stored_energy_j[row] / 1.5 - edge_pa * truth.volume_m3[row])
    assert 2 * pressure + 2 * b_z**2 @ volumes_m3 == pytest.approx(push @ (r_m * along_z), rel=0.01)


def test_li_is_the_poloidal_fields_energy(discharge, truth):
    equilibrium = discharge.equilibria[30]
    inside = equilibrium.flux_map.normalised_cells() < 1
    squared = np.hypot(*field_on(equilibrium, mesh.CELL_R_M[inside], mesh.CELL_Z_M[inside])) ** 2
    length_m = np.hypot(*sides(truth.boundary_r_m[30], truth.boundary_z_m[30])[2:]).sum()
    mean = np.average(squared, weights=mesh.CELL_VOLUME_M3[inside])
    assert truth.li[30] == pytest.approx(mean / (mu_0 * truth.current_a[30] / length_m) ** 2, rel=0.01)


def test_q_is_the_toroidal_flux_between_neighbouring_surfaces(discharge, truth):
    flux_map = discharge.equilibria[30].flux_map

    def toroidal_flux_wb(level):
        r_m, _, _, along_z = sides(*flux_map.surface(level))
        return discharge.scenario.toroidal_field_t * design.MAJOR_RADIUS_M * np.log(r_m) @ along_z

    poloidal_wb = 2 * np.pi * 0.02 * (flux_map.axis_flux - flux_map.boundary_flux)
    assert truth.q95[30] == pytest.approx(
        (toroidal_flux_wb(0.96) - toroidal_flux_wb(0.94)) / poloidal_wb, rel=0.01
    )


def test_plasma_starts_and_ends_on_the_inner_wall_and_is_diverted_between(truth):
    assert truth.diverted[[0, len(truth.time_s) // 2, -1]].tolist() == [0, 1, 0]
    assert np.count_nonzero(np.diff(truth.diverted)) == 2
    assert truth.boundary_r_m[[0, -1]].min(axis=1) == pytest.approx(design.INNER_WALL_M, abs=5e-4)


def test_truth_is_not_a_number_where_there_is_no_equilibrium(truth):
    assert np.isnan(truth.at([0.05, 1.0, 9.0]).q95).tolist() == [True, False, True]
