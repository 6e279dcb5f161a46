"""The numerical parts against closed forms and against scipy."""

import numpy as np
import pytest
from scipy.interpolate import RectBivariateSpline

from codes.efit.engine import green
from codes.efit.engine.errors import NoEquilibriumError
from codes.efit.engine.grad_shafranov import GradShafranov
from codes.efit.engine.grid import MU0, Grid, Points, Spline, profile_weights
from codes.efit.engine.least_squares import least_squares
from codes.efit.engine.surfaces import trace
from codes.efit.engine.topology import find_plasma
from codes.efit.engine.wall import Wall

GRID = Grid(np.linspace(1, 3, 49), np.linspace(-1.5, 1.5, 65))
R, Z = np.meshgrid(GRID.r, GRID.z)
NODES = np.column_stack([GRID.node_r, GRID.node_z])
WALL = Wall(GRID, np.array([[1.4, -1.3], [1.4, 1.3], [2.8, 1.3], [2.8, -1.3]]))


def test_the_field_at_a_rings_centre_is_the_textbook_one():
    assert green.field(np.array([2.0, 0]), np.array([1e-6, 0, 0, 1])) == pytest.approx(MU0 / 4)


def test_the_field_is_the_curl_of_the_flux():
    ring, point, step = np.array([2.0, 0.3]), np.array([1.4, -0.5]), 1e-5 * np.eye(2)
    d_r, d_z = (green.flux(ring, point + step) - green.flux(ring, point - step)) / 2e-5
    field = green.field(ring, np.hstack([[point, point], np.eye(2)]))
    assert field == pytest.approx(np.array([-d_z, d_r]) / point[0], rel=1e-6)


def test_the_solver_gives_the_flux_of_the_currents_in_free_space():
    current = np.maximum(1 - ((R - 2.1) ** 2 + (Z - 0.4) ** 2) / 0.16, 0)
    psi = GradShafranov(GRID, green.flux(NODES[:, None], NODES[: len(GRID.r)]))(current)
    summed = green.flux(NODES[current.ravel() > 0], NODES[:, None]) @ current[current > 0]
    outside = current.ravel() == 0
    assert psi.ravel()[outside] == pytest.approx(summed[outside], rel=2e-3)


def test_the_spline_is_scipys():
    random = np.random.default_rng(0)
    values, r, z = random.random(GRID.shape), random.uniform(1, 3, 99), random.uniform(-1.5, 1.5, 99)
    theirs = RectBivariateSpline(GRID.z, GRID.r, values)
    ours = Points(GRID, r, z).values_and_slopes(Spline(GRID, values))
    np.testing.assert_allclose(
        ours, [theirs.ev(z, r), theirs.ev(z, r, dy=1), theirs.ev(z, r, dx=1)], atol=1e-9
    )
    np.testing.assert_allclose(GRID.d_dz(values), theirs(GRID.z, GRID.r, dx=1), atol=1e-9)


def test_a_cubic_profile_is_interpolated_exactly():
    assert profile_weights(33, 0.95) @ np.linspace(0, 1, 33) ** 3 == pytest.approx(0.95**3)


@pytest.mark.parametrize("smallest", [1e-2, 1e-5, 1e-7, 0])
def test_least_squares_drop_what_a_truncated_svd_drops(smallest):
    random = np.random.default_rng(0)
    left, _, right = np.linalg.svd(random.normal(size=(30, 4)), full_matrices=False)
    matrix, wanted = left * [1, 0.5, 0.1, smallest] @ right, random.normal(size=30)
    assert least_squares(matrix, wanted, 1e-6) == pytest.approx(
        np.linalg.pinv(matrix, 1e-6) @ wanted, rel=1e-6
    )


def test_elliptical_surfaces_have_their_exact_volumes_and_safety_factor():
    plasma = find_plasma(GRID, WALL, -((R - 2) ** 2) - (Z / 1.5) ** 2, (2.3, 0.4))
    surfaces = trace(plasma, 33)
    squares = 0.36 * np.linspace(0, 1, 33)
    assert not plasma.is_diverted
    assert surfaces.volume_m3 == pytest.approx(2 * np.pi * 2 * np.pi * 1.5 * squares, rel=1e-4)
    assert surfaces.q_over_f[1:] == pytest.approx(1.5 / 2 / np.sqrt(4 - squares[1:]), rel=1e-3)


def test_the_wall_behind_an_x_point_does_not_limit_the_plasma():
    psi = -3 * (R - 2) ** 2 - Z**2 - Z**3 / 1.2
    plasma = find_plasma(GRID, WALL, psi, (2, 0))
    assert plasma.is_diverted
    assert plasma.contact_m == pytest.approx((2, -0.8), abs=1e-5)
    assert GRID.node_z[plasma.nodes].min() > -0.8
    assert trace(plasma, 33).boundary_m[:, 1].max() == pytest.approx(0.4, abs=1e-3)


def test_two_summits_are_one_plasma_around_the_higher():
    plasma = find_plasma(GRID, WALL, -((R - 2) ** 2) - (Z**2 - 0.25) ** 2 + 0.01 * Z, (2, -0.5))
    assert not plasma.is_diverted
    assert plasma.axis.z == pytest.approx(0.505, abs=1e-3)


def test_flux_without_a_summit_is_no_plasma():
    with pytest.raises(NoEquilibriumError, match="no magnetic axis"):
        find_plasma(GRID, WALL, R + Z, (2, 0))
