import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from codes.display import every_signal
from connectors.signals import Signal, TreeModel
from webapp.charts import line
from webapp.runs.plots import plots
from webapp.runs.results import Shown, with_fitting_axes

R, Z = np.linspace(1, 2, 65), np.linspace(-1, 1, 129)


def circles(name, times, radius_m, sign=1):
    """Circular surfaces about (1.5, 0), and the same flux again about a coil above them."""
    time, angle = Signal(np.array(times, float), "ms"), np.linspace(0, 2 * np.pi, 50)
    r, z = np.meshgrid(R, Z)
    flux = sign * np.minimum((r - 1.5) ** 2 + z**2, 4 * ((r - 1.5) ** 2 + (z - 0.8) ** 2))
    each = {
        "axis_flux": 0,
        "boundary_flux": sign * radius_m**2,
        "axis_r": 1.5,
        "axis_z": 0,
        "boundary_r": np.pad(1.5 + radius_m * np.cos(angle), (0, 9)),
        "boundary_z": np.pad(radius_m * np.sin(angle), (0, 9)),
    }
    parts = {part: Signal(np.array([value] * len(times))) for part, value in each.items()}
    parts["flux"] = Signal(np.array([flux] * len(times)), "", (Signal(R, "m"), Signal(Z, "m"), time))
    profile = Signal(np.outer(times, [1, 2, 3]), "Pa", (Signal(np.arange(3.0)), time))
    return Shown(name, {"I": Signal(time.data, "A", (time,))}, {"p": profile}, parts)


def radii(drawn):
    x, y = (np.array(values, float) for values in (drawn.x, drawn.y))
    return np.hypot(x - 1.5, y)[np.isfinite(x)]


def test_surfaces_lie_at_tenths_of_the_flux_for_either_sign_and_leave_out_the_coils():
    for sign in (1, -1):
        inner, boundary, _ = plots([circles("a", [0], 0.4, sign)]).flux.lines
        assert set(np.round((radii(inner) / 0.4) ** 2, 2)) == set(np.arange(1, 10) / 10)
        assert np.allclose(radii(boundary), 0.4, atol=1e-5)


def test_a_run_laid_over_another_is_drawn_at_its_own_nearest_time_and_says_so():
    drawn = plots([circles("a", [10, 20, 30], 0.4), circles("b", [5, 26], 0.3)], time=28)
    assert drawn.legend == ["a at 30 ms", "b at 26 ms"]
    assert [each.y for each in drawn.profiles[0].lines] == [[30, 60, 90], [26, 52, 78]]


@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=1, max_size=300))
def test_thinning_a_line_keeps_its_extremes(values):
    thinned, whole = (line("", range(len(values)), values, most=most).y for most in (10, None))
    assert len(thinned) <= 10
    for extreme in (min, max):
        kept, had = (extreme((v for v in y if v is not None), default=None) for y in (thinned, whole))
        assert kept == had


def test_a_plug_in_gets_its_signals_plotted_against_an_index_if_need_be():
    display = every_signal(TreeModel({".OUT:A": "signal", ":NAME": "text", ":B": "any"}))
    assert display.plots == {"OUT:A": ".OUT:A", "B": ":B"}
    drawn = plots([Shown("a", {"B": with_fitting_axes(Signal(np.array([4.0, np.nan])))}, {}, {})])
    assert (drawn.times, drawn.traces[0].lines[0].x, drawn.traces[0].lines[0].y) == ([], [0, 1], [4, None])
