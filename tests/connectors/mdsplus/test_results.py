import mdsthin
import numpy as np
import pytest

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.mdsplus import results, trees
from connectors.mdsplus.calls import Call
from connectors.mdsplus.channel import Channel
from connectors.mdsplus.connection import Connection, Query
from connectors.signals import Link
from tests.connectors.mdsplus.servers import MODEL, SHOT, assert_same, new_name, start, waveform

NODES = {".MAG:IP": waveform([1, 2]), ".NEW:X": waveform([3]), ".NEW:X:LABEL": "x", ".NEW:Y": Link(".NEW:X")}


def publish(connection, tree, pulse, owner="run 1"):
    assert results.claim(connection, tree, pulse, owner, NODES)
    results.publish(connection, tree, pulse, owner, NODES, {"engine": "ours", "extra": "é"})


@pytest.mark.usefixtures("any_age")
@pytest.mark.parametrize("pulse", [SHOT, 5], ids=["an empty pulse", "no pulse"])
def test_a_result_goes_into_a_facilitys_own_model(connection, tree, pulse):
    assert not results.is_complete(connection, tree, pulse)
    publish(connection, tree, pulse)
    assert results.is_complete(connection, tree, pulse)
    assert_same(connection.read(tree, pulse, {"y": Query(".NEW:Y", 1)})["y"], NODES[".NEW:X"])
    assert connection.read_text(tree, pulse, ".INTERSHOT:EXTRA") == "é"


def test_another_owners_pulse_is_left_alone(connection, tree):
    assert results.claim(connection, tree, SHOT, "run 10", NODES)
    assert not results.claim(connection, tree, SHOT, "run 1", NODES)
    with pytest.raises(PermanentError, match="belongs to run 10"):
        results.publish(connection, tree, SHOT, "run 1", NODES, {})
    assert not connection.is_true(tree, SHOT, "\\IP")


def test_a_model_that_has_an_owner_needs_a_person_since_no_pulse_could_be_claimed(connection, tree):
    trees.create_model(connection, tree, results.with_own_nodes(MODEL))
    connection.write(tree, -1, {results.OWNER: "run 10"})
    with pytest.raises(NeedsPersonError, match=r"model of tree\d+ holds data"):
        results.claim(connection, tree, 5, "run 1", NODES)


def test_a_pulse_with_somebodys_data_cannot_be_claimed(connection, tree):
    connection.write(tree, SHOT, {".MAG:IP": waveform([9])})
    assert not results.claim(connection, tree, SHOT, "run 1", NODES)
    with pytest.raises(PermanentError, match="belongs to nobody"):
        results.publish(connection, tree, SHOT, "run 1", NODES, {})
    assert results.claim(connection, tree, SHOT, "run 1", [".MAG:BT"])


def test_a_complete_result_is_compared_and_never_rewritten(connection, tree):
    publish(connection, tree, SHOT)
    publish(connection, tree, SHOT)
    with pytest.raises(PermanentError, match=r"complete already.*IP"):
        results.publish(connection, tree, SHOT, "run 1", {".MAG:IP": waveform([7])}, {})
    assert_same(connection.read(tree, SHOT, {"x": Query("\\IP", 1)})["x"], NODES[".MAG:IP"])


def test_a_failed_write_is_not_marked_complete(connection, tree):
    results.claim(connection, tree, SHOT, "run 1", [])
    with pytest.raises(PermanentError, match="GAIN"):
        results.publish(connection, tree, SHOT, "run 1", {":GAIN": "text"}, {})
    assert not results.is_complete(connection, tree, SHOT)


def test_a_pulse_made_afresh_during_the_write_is_not_marked_complete(connection, tree, monkeypatch):
    trees.create_model(connection, tree, results.with_own_nodes(MODEL))
    wipe = Call("TreeOpen($,-1);TreeCreatePulseFile(5)", tree)
    results.claim(connection, tree, 5, "run 1", NODES)
    monkeypatch.setattr(results.Writes, "verify", lambda *_: connection.run([wipe]))
    with pytest.raises(PermanentError, match="taken from run 1"):
        results.publish(connection, tree, 5, "run 1", NODES, {})
    assert not results.is_complete(connection, tree, 5)


@pytest.mark.usefixtures("any_age")
def test_publishing_can_be_repeated_after_a_crash_at_any_call(connection, tree, round_trips, monkeypatch):
    round_trips.clear()
    publish(connection, tree, 1000)
    ask = Channel.ask
    for survived in range(1, len(round_trips)):
        budget = iter(range(survived))

        def crash(channel, call, budget=budget):
            if next(budget, None) is None:
                raise TransientError("crashed")
            return ask(channel, call)

        with monkeypatch.context() as patch:
            patch.setattr(Channel, "ask", crash)
            with pytest.raises(TransientError):
                publish(connection, tree, survived)
        if results.is_complete(connection, tree, survived):
            assert connection.is_true(tree, survived, ".NEW:Y")
        publish(connection, tree, survived)
        assert results.is_complete(connection, tree, survived)


def test_claiming_and_publishing_take_few_round_trips(server, connection, tree, round_trips):
    trees.create_model(connection, tree, results.with_own_nodes(MODEL))
    round_trips.clear()
    results.claim(connection, tree, 5, "run 1", MODEL.nodes)
    results.publish(connection, tree, 5, "run 1", {".MAG:IP": waveform([1])}, {"site": "here"})
    assert len(round_trips) == {"mdsip": 10, "stand-in": 9}[server.kind]  # It has no files to look at.


def test_plain_mdsthin_follows_the_pointer_to_the_latest_result(server, connection):
    index = new_name()
    results.point_to(connection, index, SHOT, "efit01", "efit01", SHOT)
    results.point_to(connection, index, SHOT, "transp", "transp", 7)
    results.point_to(connection, index, SHOT, "efit01", "efit01", 900000001)
    with mdsthin.Connection(server.address) as plain:
        plain.openTree(index, SHOT)
        got = [plain.get(path).data() for path in ("EFIT01", "EFIT01:TREE", "TRANSP")]
    assert got == [900000001, "EFIT01", 7]


def test_a_result_is_stored_uncompressed_and_still_matches_once_compressed(tmp_path):
    nodes = {"\\IP": waveform(np.ones(10_000))}
    is_compressed = 'getnci(\\IP,"RLENGTH") < 60000'
    compress = "TreeSetNciItm(getnci(\\IP,'NID_NUMBER'),1,1024);TreePut($,'$',\\IP)"
    with start("mdsip", tmp_path) as server, Connection(server.address) as connection:
        trees.create_model(connection, "t", MODEL)
        results.claim(connection, "t", 5, "run 1", nodes)
        results.publish(connection, "t", 5, "run 1", nodes, {})
        assert not connection.is_true("t", 5, is_compressed)
        connection.run([Call("TreeOpen($,5)", "t"), Call(compress, "\\IP")])
        assert connection.is_true("t", 5, is_compressed)
        results.publish(connection, "t", 5, "run 1", nodes, {})
