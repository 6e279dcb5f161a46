import f90nml
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.errors import FormatError
from codes.transp.formats.namelist import Namelist, format_namelist, parse_namelist, read_namelist

TEXT = st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=50)
SCALARS = (
    st.booleans() | st.integers(-(10**9), 10**9) | st.floats(allow_nan=False, allow_infinity=False) | TEXT
)
LISTS = st.lists(SCALARS, min_size=1, max_size=5)
BLOCKS = st.dictionaries(
    st.from_regex(r"[a-z][a-z0-9_]{0,9}", fullmatch=True),
    SCALARS | LISTS | st.lists(LISTS, min_size=1, max_size=3),
    min_size=1,
    max_size=6,
)


@pytest.fixture
def cmod(data):
    return data / "transp/mitim_cmod/12345X01TR.DAT"


def test_a_real_namelist_agrees_with_a_general_reader_given_a_group(cmod):
    ours = read_namelist(cmod).values
    # f90nml drops the values that follow a subscripted element.
    assert ours.pop("phicha") == [[0, 180], [0, 180]]
    theirs = f90nml.reads(f"&all\n{cmod.read_text().replace('phicha(', '!')}\n/")["all"]
    assert set(ours) == set(theirs)
    for name, value in theirs.items():
        skipped = (theirs.start_index.get(name, [1])[0] or 1) - 1
        assert ours[name] == ([None] * skipped + value if skipped else value), name


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_line_ends_do_not_matter(cmod, end):
    assert parse_namelist(cmod.read_text().replace("\n", end)) == read_namelist(cmod)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("A=1\na = 2 ! a=3", {"a": 2}),
        (" &HEADER\n a=.T\n &END\n$x b=.F. c=True /", {"a": True, "b": False, "c": True}),
        ("a=1,2\n  3 4, b=1.5D-3", {"a": [1, 2, 3, 4], "b": 0.0015}),
        ("a=3*1.,2\na(2)=5", {"a": [1, 5, 1, 2]}),
        ("a(3)=1\na=2", {"a": [2, None, 1]}),
        ("a=1\na(2:3)=2,3", {"a": [1, 2, 3]}),
        ("a=1,2,3\na=,5,,", {"a": [1, 5, 3]}),
        ("a(0)=7,8", {"a(0)": 7, "a": [8]}),
        ("a(1,2)=3,4", {"a": [None, [3, 4]]}),
        ("a='it''s ! T=1/' b=\"007\"", {"a": "it's ! T=1/", "b": "007"}),
    ],
)
def test_fortran_s_forms_are_read(text, values):
    assert parse_namelist(text).values == values


def test_later_blocks_are_kept_apart_by_time():
    namelist = parse_namelist("a=1\n~UPDATE_TIME = 2.5\na=2\n~update_time=3\nb(2)=T")
    assert namelist == Namelist({"a": 1}, {2.5: {"a": 2}, 3.0: {"b": [None, True]}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a TRANSP namelist"),
        ("My run\na=1", "line 1: expected NAME=value"),
        ("a=1\nb=MIT", "line 2: 'MIT' is not"),
        ("a='open", "line 1"),
        ("a=1/2", "line 1"),
        ("a=1e999", "line 1"),
        ("a=999999999*1", "over 100000"),
        ("a(999999999)=1", "100000 elements"),
        ("a(1,:)=1", "whole-number indices"),
        ("~update_time='x'", "one time in seconds"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, message):
    with pytest.raises(FormatError, match=message):
        parse_namelist(text)


@given(BLOCKS, st.dictionaries(st.floats(0, 100), BLOCKS, max_size=2))
def test_what_is_written_reads_back(values, updates):
    text = format_namelist(Namelist(values, updates))
    assert parse_namelist(text) == Namelist(values, updates)
    assert max(map(len, text.splitlines())) <= 132


@given(st.text(max_size=30))
def test_any_text_stays_text_or_is_refused(text):
    try:
        written = format_namelist(Namelist({"a": text}))
    except FormatError:
        assert not (text.isascii() and text.isprintable())
    else:
        assert parse_namelist(written).values == {"a": text}


@pytest.mark.parametrize("values", [{"a": float("nan")}, {"a": "x" * 130}, {"a=1 b": 1}, {"a": {}}])
def test_what_transp_could_not_read_is_not_written(values):
    with pytest.raises(FormatError):
        format_namelist(Namelist(values))
