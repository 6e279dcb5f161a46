import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.errors import FormatError
from codes.fortran import Columns, format_reals


def read(content, count):
    return Columns(content, "file", per_line=5).reals(count, "X")


@given(
    st.lists(st.floats(-1e98, 1e98) | st.sampled_from([np.nan, np.inf, -np.inf, 0.9999999996]), min_size=1)
)
def test_written_numbers_keep_nine_digits(values):
    values = values * 50
    assert read(format_reals(values, 5), len(values)) == pytest.approx(values, 5.1e-9, 1e-99, nan_ok=True)


@given(
    st.lists(st.floats(-1e30, 1e30, width=64), min_size=1),
    st.sampled_from(["16.9E", "16.9e", "+16.9E", "16.8e"]),
)
def test_reading_at_speed_gives_exactly_what_python_reads(values, form):
    fields = [format(value if abs(value) > 1e-90 else 0.0, form) for value in (values * 300)[:300]]
    text = "".join("".join(fields[start : start + 5]) + "\n" for start in range(0, 300, 5))
    assert read(text.encode(), 300).tolist() == [float(field) for field in fields]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1.0E+00-2.0E-01+3.0E+00\n", [1, -0.2, 3]),
        ("1.5E+012.5E-1003.0E+00\n", [15, 2.5e-100, 3]),
        (" 0.123456789-100-0.100000000+101\n", [0.123456789e-100, -1e100]),
        ("1.0D+02\r\n\r\n\t2 -.5\r\n", [100, 2, -0.5]),
        ("**************** NaN -Infinity\n", [np.nan, np.nan, -np.inf]),
        (" 0.100000000E+01", [1]),
    ],
)
def test_numbers_are_read_as_programs_really_write_them(text, values):
    np.testing.assert_equal(read(text.encode(), len(values)), values)


@pytest.mark.parametrize("length", range(17, 32))
def test_a_file_that_ends_within_a_number_is_cut_off(length):
    with pytest.raises(FormatError, match="cut off: it ends in X"):
        read(b" 0.100000000E+01-0.123456789E+11\n"[:length], 2)


def test_a_word_among_numbers_is_named_with_its_line():
    with pytest.raises(FormatError, match="'oops' on line 2"):
        read(b"1.0\n2.0 oops 4.0\n", 4)
