import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.transp.fitting import find_spikes, fit_profiles
from codes.transp.series import average


def test_a_step_in_time_is_no_spike_and_a_spike_at_either_end_is():
    values = np.repeat([1.0, 3.0], 20)
    values[[0, 10, 39]] = 9
    assert np.flatnonzero(find_spikes(values, 4)).tolist() == [0, 10, 39]


def test_a_pedestal_is_followed_and_not_rejected():
    def profile(rho):
        return 50 + 400 * (1 - np.tanh((rho - 0.96) / 0.02)) + 2500 * (1 - rho**2) ** 2

    rho = np.concatenate([np.linspace(0.05, 0.85, 20), np.linspace(0.87, 1, 20)])[None]
    values = profile(rho) * np.random.default_rng(0).normal(1, 0.04, (50, 40))
    at = np.array([0, 0.5, 0.9, 0.94, 0.96, 0.98])
    fit, outliers = fit_profiles(rho.repeat(50, axis=0), values, np.ones_like(values), at, 0.02, 4)
    assert outliers.mean() < 0.02
    assert fit.mean(axis=0) == pytest.approx(profile(at), abs=40)


@given(st.lists(st.integers(0, 1000), min_size=2, unique=True), st.floats(1e-3, 500))
def test_averaging_leaves_a_ramp_as_it_is_however_it_is_sampled(samples, half_width_s):
    times_s = np.sort(np.array(samples, float))
    grid_s = np.linspace(times_s[0], times_s[-1], 17)
    assert average(times_s, 3 * times_s + 5, grid_s, half_width_s) == pytest.approx(3 * grid_s + 5)
