import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from connectors.errors import PermanentError, TransientError
from connectors.mdsplus import batches, trees
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Query
from connectors.signals import Link, Signal, TreeModel
from tests.connectors.mdsplus.servers import SHOT, assert_same, waveform

NUMBERS = arrays.arrays(
    st.sampled_from(["u1", "i2", "i4", "u4", "i8", "f4", "f8"]),
    arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3),
).filter(lambda data: not (data == -(2.0**127)).any())
WORDS = st.text(st.characters(codec="utf-8"), max_size=20)


@given(data=NUMBERS, units=WORDS.filter(lambda units: units == units.strip(" \0")))
def test_any_array_comes_back(connection, tree, data, units):
    axes = tuple(Signal(np.arange(size) / 2, "m") for size in data.shape[::-1])
    connection.write(tree, SHOT, {".MAG:PSI": Signal(data, units, axes)})
    assert_same(
        connection.read(tree, SHOT, {"x": Query(".MAG:PSI", data.ndim)})["x"], Signal(data, units, axes)
    )


@given(text=WORDS | st.lists(WORDS.map(lambda line: line.rstrip(" \0")), max_size=4))
def test_any_text_comes_back(connection, tree, text):
    connection.write(tree, SHOT, {":NOTE": text})
    assert connection.read_text(tree, SHOT, "NOTE") == text


@pytest.mark.usefixtures("any_age")
@pytest.mark.parametrize(
    "text",
    ["", [], ["", ""], '");abort();("$', "x" * 32_000, "é " * 40_000, " " * 65_536, ["line é"] * 20_000],
    ids=lambda text: repr(text)[:12],
)
def test_awkward_text_comes_back(connection, tree, text):
    connection.write(tree, SHOT, {":NOTE": text})
    assert connection.read_text(tree, SHOT, "NOTE") == text


@pytest.mark.parametrize(
    "data",
    [np.array([True, False]), np.arange(6, dtype=">f4"), np.arange(6.0).reshape(2, 3).T, np.arange(9)[::2]],
)
def test_layout_in_memory_does_not_matter(connection, tree, data):
    connection.write(tree, SHOT, {":GAIN": Signal(data)})
    np.testing.assert_array_equal(connection.read(tree, SHOT, {"x": Query("GAIN")})["x"].data, data)


@pytest.mark.usefixtures("any_age")
def test_a_link_reads_as_its_target(connection, tree):
    signal = waveform([1, np.nan, np.inf])
    connection.write(tree, SHOT, {".MAG:BT": Link(".MAG:IP"), "\\IP": signal})
    assert_same(connection.read(tree, SHOT, {"x": Query(".MAG:BT", 1)})["x"], signal)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ({":NOPE": "x"}, "NOPE.*NNF"),
        ({":NOTE": Signal(np.array(1))}, "NOTE.*INVDTPUSG"),
        ({".MAG:BT": Link(":NOPE")}, "NOPE, which is no node"),
        ({".MAG:BT": Link("GAIN;abort()")}, "is no node name"),
        ({":NOTE_THAT_IS_LONG": "x"}, "12 characters"),
        ({":NO*": "x"}, "is no node name"),
        ({":NOTE": "x", "note": "y"}, "the same node"),
        ({":NOTE": ["x" * 40_000]}, "store it as one text"),
        ({":NOTE": "\ud800"}, "cannot be stored"),
        ({":GAIN": Signal(np.array([None]))}, "no type for object"),
    ],
)
def test_what_cannot_be_stored_is_refused_with_its_cause(connection, tree, nodes, cause):
    with pytest.raises(PermanentError, match=cause):
        connection.write(tree, SHOT, nodes)


@pytest.mark.usefixtures("any_age")
def test_a_write_to_an_absent_pulse_lands_nowhere(connection, tree):
    connection.ask(Call("TreeOpen($,$)", tree, SHOT))
    with pytest.raises(PermanentError, match="pulse 7"):
        connection.write(tree, 7, {":NOTE": "stray"})
    assert connection.read_text(tree, SHOT, "NOTE") is None


def test_a_value_that_changes_on_the_way_is_noticed(connection, tree, monkeypatch):
    pack = Call.pack
    monkeypatch.setattr(Call, "pack", lambda call, number: pack(call, number).replace(b"right", b"wrong"))
    with pytest.raises(TransientError, match="did not read back"):
        connection.write(tree, SHOT, {":NOTE": "right"})


def test_hundreds_of_nodes_take_one_round_trip_each_way_over_a_long_path(
    connection, tree, round_trips, monkeypatch
):
    monkeypatch.setattr("connectors.mdsplus.channel._NEAR_S", 0)
    connection.close()
    signals = {f":S{n}": waveform([n, n]) for n in range(300)}
    trees.add_nodes(connection, tree, SHOT, TreeModel(dict.fromkeys(signals, "signal")))
    round_trips.clear()
    connection.write(tree, SHOT, signals)
    got = connection.read(tree, SHOT, {path: Query(path[1:], 1) for path in signals})
    assert len(round_trips) == 2
    assert_same(got[":S299"], signals[":S299"])


def test_a_large_write_is_split_by_bytes(connection, tree, round_trips, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BYTES", 100_000)
    connection.write(tree, SHOT, dict.fromkeys([".MAG:IP", ".MAG:BT", ".MAG:PSI"], waveform(np.ones(10_000))))
    assert max(call.weight_bytes for call, _ in round_trips) < 100_000
