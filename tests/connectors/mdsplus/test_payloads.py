import mdsthin
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.mdsplus.payloads import shots_in

SHOTS = st.integers(1, 2**31 - 1)


@pytest.mark.parametrize(
    ("payload", "shots"),
    [
        (bytes.fromhex("31e60200"), (190001,)),
        (bytes.fromhex("31e60200") + b"NSTX-U done", (190001,)),
        (bytes.fromhex("31000300"), (196657,)),
        (bytes.fromhex("040008010800000031e60200"), (190001,)),
        (bytes(mdsthin.String("190001").pack()), (190001,)),
        (bytes(mdsthin.Float64(190001).pack()), (190001,)),
        (bytes(mdsthin.Int64Array([190001]).pack()), (190001,)),
        (b"190001", (190001,)),
        (b" 190001\n", (190001,)),
        (b"190001\0", (190001,)),
        (b"190001 stored", (190001,)),
        (b"1160930033", (1160930033,)),
        (b"1234", (1234, 875770417)),
        (b"", ()),
        (b"1", ()),
        (b"all done", ()),
        (b"11609300331", ()),
        (bytes(4), ()),
        (b"\xff" * 4, ()),
    ],
)
def test_each_senders_payload(payload, shots):
    assert shots_in(payload) == shots


@given(SHOTS)
def test_the_shot_is_among_the_readings_of_every_form(shot):
    for payload in (shot.to_bytes(4, "little"), b"%02d" % shot, bytes(mdsthin.Int32(shot).pack())):
        assert shot in shots_in(payload)


@given(
    st.binary(max_size=3), st.sampled_from([b"", b"\1\x08\0\0\0", b"\4\x10\0\0\0"]), st.binary(max_size=24)
)
def test_any_payload_gives_only_pulse_numbers(start, middle, end):
    assert all(0 < shot < 2**31 for shot in shots_in(start + middle + end))
