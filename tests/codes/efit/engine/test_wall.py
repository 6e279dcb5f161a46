import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Grid
from codes.efit.engine.wall import Wall, read_outline

POINTS = st.lists(st.tuples(st.floats(0, 9), st.floats(-9, 9)), min_size=3)


@given(POINTS, POINTS, st.sampled_from(["%14.6E%14.6E", "%.6E% .6E", "%f,%f", "%f\t%f"]), st.booleans())
def test_a_shot_gets_the_outline_of_its_period(new, old, layout, is_windows):
    def block(shot, points):
        return [f"{shot} {len(points)}", *(layout % point for point in points), ""]

    text = ("\r\n" if is_windows else "\n").join(block(100, new) + block(0, old))
    for shot, points in ((100, new), (99, old)):
        np.testing.assert_allclose(read_outline(text.encode(), shot), points, atol=1e-5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no outline for shot 5"),
        (b"9 3\n1 0\n2 0\n2 1\n", "no outline for shot 5"),
        (b"0 4\n1 0\n2 0\n2 1\n", "too few points"),
        (b"0 3\n1 0\n2\n2 1\n", "cannot be read"),
        (b"0 3\n1 0\n2 x\n2 1\n", "cannot be read"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_outline(content, 5)


def test_a_gap_is_the_distance_to_a_side_or_to_its_corner():
    grid = Grid(np.linspace(1, 3, 33), np.linspace(-1, 1, 33))
    wall = Wall(grid, np.array([[1.2, -0.9], [1.2, 0.9], [2.8, 0.9], [2.6, 0], [2.8, -0.9]]))
    square = np.array([[1.5, -0.5], [1.5, 0.5], [2.5, 0.5], [2.5, -0.5], [1.5, -0.5]])
    assert wall.distances_m(square) == pytest.approx([0.3, 0.4, 0.1, 0.1, 0.4])
    assert wall.contains(np.array([2.55, 2.65, 2.65]), np.array([0, 0, 0.8])).tolist() == [True, False, True]
