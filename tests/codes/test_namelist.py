import f90nml
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.errors import FormatError
from codes.namelist import array, read_namelists, write_namelists

NAMES = st.from_regex(r"[a-z][a-z0-9_]{0,8}", fullmatch=True).filter(lambda name: name != "end")
TEXT = st.text("ab '\"/&!,=*%$()1", max_size=12).map(str.rstrip)
SCALARS = st.booleans() | st.integers(-(2**31), 2**31) | st.floats(allow_nan=False) | TEXT
LISTS = st.builds(lambda some, last: [*some, last], st.lists(SCALARS | st.none(), min_size=1), SCALARS)


@given(st.dictionaries(NAMES, st.dictionaries(NAMES, SCALARS | LISTS, max_size=5), max_size=3))
def test_what_is_written_is_read_back_and_text_stays_text(groups):
    assert repr(read_namelists(write_namelists(groups))) == repr(groups)


def test_f90nml_reads_what_is_written():
    groups = {"in1": {"a": [1.5, 1.5, None, 2.0], "b": True, "c": "it's / here", "d": 1e-05}}
    assert f90nml.reads(write_namelists(groups).decode()).todict() == groups


@pytest.mark.parametrize(
    ("text", "group"),
    [
        ("&G A=1 b = 2*1.5d0, 3 /", {"a": 1, "b": [1.5, 1.5, 3]}),
        ("\ufeff $g a=T, b=.false. c=2*'x' $end", {"a": True, "b": False, "c": ["x", "x"]}),
        (
            "title\r\n&g ! a=9 /\r\n a=1,,3 ! note\r\n t = 1e3\r\n&END\r\nprose",
            {"a": [1, None, 3], "t": 1000},
        ),
        ("&g a=1,2,3 a(2)=9 a=7 b(2:3)=4,5 /", {"a": [7, 9, 3], "b": [None, 4, 5]}),
        ("&g a=1 /\n&g a=2 /", {"a": 1}),
        ("&g m( 2, 1 )=1 /", {"m(2,1)": 1}),
    ],
)
def test_groups_are_read_as_fortran_reads_them(text, group):
    assert read_namelists(text.encode()) == {"g": group}


def test_arrays_are_laid_out_in_fortrans_order():
    group = read_namelists(b"&g m=1,2,3 m(3,1)=4,5 m(1:2,2)=,6 m(3,:)=,7 mm=9 /")["g"]
    assert array(group, "m", (3, 2)).tolist() == [[1, 5], [2, 6], [4, 7]]
    assert array(group, "mm", 2, default=-1).tolist() == [9, -1]
    with pytest.raises(FormatError, match=r"M\(3,1\)"):
        array(group, "m", (2, 2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("&g a = 1, 2", "&G is cut off"),
        ("&g a = 'open", "&G is cut off"),
        ("&g a = 1\n&h b = 2 /\n", "line 2, the namelist &G has no closing"),
        ("&g\n a = 1.2.3 /", "line 2, A has the value '1.2.3'"),
        ("&g a = 1\n b : 2\n /", "line 2, ': 2' makes no sense"),
        ("&g a = 99999999999*0 /", "limit"),
        ("&g a(99999999999) = 0 /", "limit"),
    ],
)
def test_a_damaged_namelist_is_refused_with_the_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        read_namelists(text.encode())
