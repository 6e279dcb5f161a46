import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline

from codes.efit.engine.terms import Polynomial, TensionSpline
from tests.codes.efit.engine.runs import edited, result, run

KNOTS = np.array([0, 0.3, 0.8, 1])
PSI_N = np.linspace(0, 1, 2001)
SPLINE = {"icprof": 0, "kppcur": 1, "kfffnc": 6, "kffknt": 3, "ffknt": [0.0, 0.5, 1.0], "fftens": 5.0}


@pytest.mark.parametrize("terms", [Polynomial(3, 1.0), TensionSpline(KNOTS, 5.0), TensionSpline(KNOTS, 0.0)])
def test_slopes_and_integrals_are_those_of_the_values(terms):
    values = terms.values(PSI_N)
    from_axis = cumulative_trapezoid(values, PSI_N, initial=0)
    np.testing.assert_allclose(terms.integrals(PSI_N), from_axis[:, -1:] - from_axis, atol=1e-6)
    midway = (PSI_N[1:] + PSI_N[:-1]) / 2
    np.testing.assert_allclose(terms.slopes(midway), np.diff(values) / np.diff(PSI_N), atol=1e-5)


def test_a_spline_without_tension_is_cubic():
    cubic, terms = CubicSpline(KNOTS, [1, 3, -1, 0.5]), TensionSpline(KNOTS, 0.0)
    coefficients = np.column_stack([cubic(KNOTS), cubic(KNOTS, 2)]).ravel()
    np.testing.assert_allclose(coefficients @ terms.values(PSI_N), cubic(PSI_N), atol=1e-5)
    np.testing.assert_allclose(coefficients @ terms.kinks(), 0, atol=1e-5)


def test_a_fitted_spline_has_the_values_that_it_is_given(link, kfile):
    run(link, edited(kfile, **SPLINE, fcurbd=1.0, kffbdry=[0, 1], ffbdry=[0.0, 0.5]))
    g, *_ = result()
    assert np.abs(g.ffprim[[32, 64]]) == pytest.approx([0.5, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ffknt": [0.0, 0.5]}, "FFKNT must give 3 knots that rise from 0 to 1"),
        ({"kffknt": 1}, "KFFKNT must be from 2 to 16"),
        ({"fcurbd": 1.0, "kffbdry": [0, 0, 1], "ffbdry": [0.0, 0.0, 0.5]}, "contradict each other"),
    ],
)
def test_a_spline_that_cannot_be_is_refused_with_the_cause(link, kfile, changes, cause):
    assert cause in run(link, edited(kfile, **SPLINE | changes))
