import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.errors import PermanentError
from intershot.shot_lists import parse_shots


@pytest.mark.parametrize("text", ["7 9-11", "7,9..11,", " #7;\r\n9 – 11", "7 9:11 10"])
def test_shots_are_read_however_they_are_typed(text):
    assert parse_shots(text) == [7, 9, 10, 11]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "neither"),
        ("186,010", "neither"),
        ("-5", "neither"),
        ("186610-20", "backwards"),
        ("1-999999", "5,000"),
    ],
)
def test_what_is_no_list_of_shots_is_refused(text, words):
    with pytest.raises(PermanentError, match=words):
        parse_shots(text)


@given(st.lists(st.integers(1, 2**31), min_size=1, unique=True))
def test_a_list_reads_back(shots):
    assert parse_shots(", ".join(map(str, shots))) == shots
