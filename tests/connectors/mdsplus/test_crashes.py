"""A real mdsip is killed, or finds its disk full, at each of its file operations in turn."""

import itertools
import subprocess
from contextlib import contextmanager

import pytest

from connectors.errors import NeedsPersonError, TransientError
from connectors.mdsplus import results, trees
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection, Query
from connectors.signals import TreeModel
from tests.connectors.mdsplus.servers import MODEL, SHOT, assert_same, waveform
from tests.needs import program

pytestmark = pytest.mark.parametrize("server", ["mdsip"], indirect=True)
NODES = {".MAG:IP": waveform([1, 2]), ".NEW:X": waveform([3])}
THEIRS = waveform([4, 5, 6])
DEFAULT = "what the facility put in its model"
KILL, FULL = "signal=KILL:when={}", "error=ENOSPC:when={}+"
FAULTS = {
    **{f"killed at {call}": (call, KILL) for call in ("openat", "write", "unlink", "rename")},
    "disk full": ("write", FULL),
}


@contextmanager
def faulty(server, names, call, action):
    """A connection whose process meets the fault on these files. Afterwards `struck` says if it did."""
    log = server.trees.parent / "strace.log"
    endings = ("tree", "tree#", "characteristics", "datafile")
    paths = [f"--trace-path={server.trees / name}.{ending}" for name in names for ending in endings]
    with Connection(server.address) as connection:
        connection.warm_up()
        connection.struck = False
        pid = connection.ask(Call("MdsShr->getpid()")).number
        command = [program("strace"), f"--attach={pid}", f"--output={log}", f"--inject={call}:{action}"]
        with subprocess.Popen([*command, *paths], stderr=subprocess.PIPE) as tracer:
            assert b"attached" in tracer.stderr.readline()
            try:
                yield connection
            except (TransientError, NeedsPersonError):
                connection.struck = True
            finally:
                tracer.terminate()
    connection.struck |= "INJECTED" in log.read_text()


def deliver(connection, tree, index):
    assert results.claim(connection, tree, SHOT, "run 1", NODES)
    results.publish(connection, tree, SHOT, "run 1", NODES, {"engine": "ours"})
    results.point_to(connection, index, SHOT, "efit01", tree, SHOT)


@pytest.mark.parametrize("shared", [False, True], ids=["new pulses", "pulses with others' data"])
@pytest.mark.parametrize("fault", FAULTS)
def test_trying_again_publishes_and_harms_nothing(server, connection, fault, shared):
    call, action = FAULTS[fault]
    for moment in itertools.count(1):
        tree, index = (f"{kind}{list(FAULTS).index(fault)}{shared:d}_{moment}" for kind in "ri")
        trees.create_model(connection, tree, TreeModel(MODEL.nodes))
        connection.write(tree, -1, {":NOTE": DEFAULT})
        trees.create_model(connection, index, results.index_model("transp"))
        if shared:
            trees.create_pulse(connection, tree, SHOT)
            connection.write(tree, SHOT, {".MAG:BT": THEIRS})
            results.point_to(connection, index, SHOT, "transp", "transp", 7)

        names = f"{tree}_{SHOT}", f"{index}_{SHOT}", f"{index}_model"
        with faulty(server, names, call, action.format(moment)) as doomed:
            deliver(doomed, tree, index)
        if not doomed.struck:
            break
        deliver(connection, tree, index)

        assert results.is_complete(connection, tree, SHOT)
        assert connection.read_text(tree, SHOT, "NOTE") == DEFAULT
        assert connection.read_text(index, SHOT, "EFIT01:TREE") == tree.upper()
        assert connection.is_true(index, SHOT, f"EFIT01=={SHOT}")
        assert connection.is_true(index, SHOT, "TRANSP==7") == shared
        assert connection.is_true(index, -1, 'getnci(TRANSP,"NID_NUMBER")')
        for path, value in (NODES | ({".MAG:BT": THEIRS} if shared else {})).items():
            assert_same(connection.read(tree, SHOT, {path: Query(path, 1)})[path], value)
    assert moment > 1
