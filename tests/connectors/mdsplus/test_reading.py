import numpy as np
import pytest

from connectors.errors import PermanentError
from connectors.mdsplus import batches, trees
from connectors.mdsplus.connection import Query
from connectors.signals import Signal, TreeModel
from tests.connectors.mdsplus.servers import SHOT, assert_same, waveform

pytestmark = pytest.mark.usefixtures("any_age")


def test_a_fault_costs_only_its_own_signal(connection, tree):
    connection.write(tree, SHOT, {".MAG:IP": waveform([1, 2, 3]), ":NOTE": "words"})
    causes = {
        "1+": "SYNTAX",
        "\\NOPE": "NNF",
        ".MAG:BT": "NODATA",
        "nosuchfun(1)": "UNKNOWN_VAR",
        "*": "no value",
        "NOTE": "text",
    }
    got = connection.read(tree, SHOT, {**{text: Query(text) for text in causes}, "ip": Query("\\ip*2", 1)})
    assert_same(got["ip"], waveform([2, 4, 6]))
    for expression, cause in causes.items():
        assert cause in got[expression].reason


@pytest.mark.parametrize("pulse", [7, 0, 2**31, 2**32 + SHOT])
def test_an_absent_pulse_never_reads_as_the_last_one(connection, tree, pulse):
    connection.write(tree, SHOT, {".MAG:IP": waveform([1])})
    connection.set_current_shot(tree, SHOT)
    assert connection.is_true(tree, SHOT, "\\IP")
    assert str(pulse) in connection.read(tree, pulse, {"ip": Query("\\IP")})["ip"].reason
    assert not connection.exists(tree, pulse)
    assert not connection.is_true(tree, pulse, "1")
    assert connection.read_text(tree, pulse, "NOTE") is None


def test_an_expression_that_opens_another_pulse_does_not_move_the_rest(connection, tree):
    trees.create_pulse(connection, tree, 5)
    queries = {"other": Query(f'TreeOpen("{tree}",5);$SHOT'), "own": Query("$SHOT")}
    assert [got.data for got in connection.read(tree, SHOT, queries).values()] == [5, SHOT]


def test_a_wrongly_shared_time_base_still_gives_each_signal_its_own(connection, tree):
    times = [[1, 2, 3], [1, 2, 3], [1, 2], [1, 2, 3], [1, 2, 4], [1, 2, 4], [1], []]
    signals = {f":S{n}": waveform(np.ones(len(own)), own) for n, own in enumerate(times)}
    trees.add_nodes(connection, tree, SHOT, TreeModel(dict.fromkeys(signals, "signal")))
    connection.write(tree, SHOT, signals)
    paths = [".MAG:BT", *signals]
    got = connection.read(tree, SHOT, {path: Query(f"\\TOP{path}", 1, "fast") for path in paths})
    for path, wanted in signals.items():
        assert_same(got[path], wanted)


def test_a_shared_time_base_is_sent_once(connection, tree, round_trips):
    signal = waveform(np.ones(10_000))
    connection.write(tree, SHOT, {".MAG:IP": signal})
    round_trips.clear()
    got = connection.read(tree, SHOT, {str(n): Query("\\IP", 1, "fast") for n in range(10)})
    assert_same(got["9"], signal)
    assert sum(np.asarray(answer.datum).nbytes for _, answer in round_trips) < 12 * signal.data.nbytes


def test_sample_numbers_do_not_pass_for_times(connection, tree):
    connection.write(tree, SHOT, {".MAG:IP": waveform([1, 2])})
    got = connection.read(tree, SHOT, {"sum": Query("\\IP+\\IP", 1), "deep": Query("\\IP", 2)})
    assert "no axis 0" in got["sum"].reason
    assert "BAD_INDEX" in got["deep"].reason


def test_invalid_numbers_read_as_nan(connection, tree):
    connection.write(tree, SHOT, {".MAG:IP": waveform([1, 2])})
    assert np.isnan(connection.read(tree, SHOT, {"x": Query("\\IP/0")})["x"].data).all()


def test_replies_are_capped_by_bytes(connection, tree, round_trips, monkeypatch):
    signal = waveform(np.arange(10_000))
    connection.write(tree, SHOT, {".MAG:IP": signal})
    monkeypatch.setattr(batches, "MAX_BYTES", 100_000)
    round_trips.clear()
    got = connection.read(tree, SHOT, {str(n): Query("\\IP", 1, "fast") for n in range(12)})
    assert list(got) == [str(n) for n in range(12)]
    for each in got.values():
        assert_same(each, signal)
    assert max(np.asarray(answer.datum).nbytes for _, answer in round_trips) < 200_000


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('getnci(\\IP,"LENGTH")>0', True),
        ("GAIN", True),
        ("GAIN==3", False),
        ("\\IP>0", False),
        ("maxval(\\IP)>0", True),
        ("1./0", False),
        ("NOTE", False),
        (".MAG:BT", False),
        ("\\NOPE", False),
    ],
)
def test_readiness(connection, tree, expression, expected):
    connection.write(tree, SHOT, {".MAG:IP": waveform([0, 2]), ":GAIN": Signal(np.array(2)), ":NOTE": ""})
    assert connection.is_true(tree, SHOT, expression) is expected


def test_a_miswritten_readiness_expression_is_an_error(connection, tree):
    with pytest.raises(PermanentError, match="SYNTAX"):
        connection.is_true(tree, SHOT, "1+")
