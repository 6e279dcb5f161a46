import numpy as np
import pytest
from scipy.constants import mu_0

from intershot.simulator.tokamak.fields import own_flux, ring_field, ring_flux


def test_field_near_a_rings_centre_is_the_textbook_value():
    upward = np.array(np.pi / 2)
    assert ring_field(np.array(0.01), np.array(0.0), upward, 2.0, 0.0) == pytest.approx(mu_0 / 4, rel=1e-4)


def test_field_above_a_ring_points_outward_like_a_wires():
    field = ring_field(np.array(2.0), np.array(0.01), np.array(0.0), 2.0, 0.0)
    assert field == pytest.approx(mu_0 / (2 * np.pi * 0.01), rel=1e-3)


def test_a_cells_own_flux_is_the_mean_over_its_filaments():
    across, along = (np.mgrid[0:200, 0:200] + 0.5) / 200 - 0.5
    filaments = ring_flux(1.5, 0.0, 1.5 + 0.02 * across, 0.025 * along)
    assert own_flux(1.5, 0.02, 0.025) == pytest.approx(filaments.mean(), rel=1e-4)
