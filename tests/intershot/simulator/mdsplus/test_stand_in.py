import json
import sys

import mdsthin
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mdsthin import exceptions

from connectors.mdsplus import serial
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.events import Heard, UdpEvents
from connectors.signals import Signal
from intershot.local.ports import free_port, is_listening
from intershot.local.process import Service
from tests.connectors.mdsplus.isolated import heard, pulses_stay_apart
from tests.connectors.mdsplus.servers import SHOT, start, waveform

PSI = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture
def plain(server, connection, tree):
    axes = [
        Signal(np.float32(values), units)
        for values, units in [([1, 2, 3, 4], "m"), ([-1, 0, 1], "m"), ([5, 6], "ms")]
    ]
    nodes = {"\\IP": waveform([1, 2, 4]), ".MAG:PSI": Signal(PSI, "Wb", tuple(axes)), ":NOTE": "hello"}
    connection.write(tree, SHOT, {**nodes, ":GAIN": Signal(np.int32(3))})
    with mdsthin.Connection(server.address) as client:
        client.openTree(tree, SHOT)
        yield client


ANSWERS = {
    "\\{tree}::top.mag:ip": [1, 2, 4],
    "\\{tree}::IP": [1, 2, 4],
    "data(.mag.ip)": [1, 2, 4],
    "mag:ip": [1, 2, 4],
    "gain": 3,
    "$shot": SHOT,
    "dim_of(\\ip)": [0, 10, 20],
    "dim_of(.mag:psi, 2)": [5, 6],
    "dim_of(data(\\ip))": [0, 1, 2],
    "units_of(\\ip)": "A",
    "units(dim_of(\\ip))": "ms",
    "units(\\ip * 2)": "A",
    "units(\\ip * \\ip)": "A*A",
    "shape(.mag:psi)": [4, 3, 2],
    "size(.mag:psi)": 24,
    "size(.mag:psi, 1)": 3,
    "data(\\ip)[1]": 2,
    "data(\\ip)[1:2]": [2, 4],
    "data(\\ip)[[0, 2]]": [1, 4],
    "data(\\ip)[size(\\ip) - 1]": 4,
    "\\ip[10]": 2,
    "\\ip[14]": 4,
    "\\ip[9:11]": [2, 2, 4],
    "dim_of(\\ip[5:*:10])": [10, 20],
    "max(\\ip, 2)": [2, 2, 4],
    "value_of(\\ip)": [1, 2, 4],
    'getnci(.mag:ip, "path")': "\\{tree}::IP",
    'getnci(.mag:ip, "usage_str")': "TreeUSAGE_SIGNAL",
    "data(.mag:psi)[1, 2, 0]": 9,
    "data(.mag:psi)[*, *, 1]": PSI[1].tolist(),
    "data(.mag:psi)[1, *, 1]": [[13], [17], [21]],
    ".mag:psi[*, *, 6]": PSI[1].tolist(),
    "1 + 2 * 3 - -4": 11,
    "(1 + 2) * 3 / 2": 4,
    "-2 ^ 2": 4,
    "2 ** 3 ** 2": 512,
    "\\ip / 2 + gain": [3.5, 4, 5],
    "[1, 2, 3] + [10, 20]": [11, 22],
    "\\ip >= 2": [0, 1, 1],
    "gain == 3 && not (gain > 3)": 1,
    "gain ne 3 ? 1.5 : 2.5d0": 2.5,
    "maxval(abs(-\\ip))": 4,
    "mean(.mag:psi)": 11.5,
    "0 : 6 : 3": [0, 3, 6],
    "note // ' there'": "hello there",
    "note == 'hello'": 1,
    "_x = \\ip; _x += 1; _x": [2, 3, 5],
    "if_error(\\nope, .mag:bt, 7)": 7,
    'getnci(.mag:bt, "length")': 0,
    'getnci("\\\\ip", "length") > 0': 1,
    'getnci("\\\\ip", "node_name")': "IP          ",
    'getnci(".mag:*", "node_name")': ["BT", "IP", "PSI"],
    'getnci("\\\\top.mag:%%", "node_name")': ["BT", "IP"],
    'getnci("*", "node_name")': ["GAIN", "NOTE"],
    'getnci("***", "node_name")': ["GAIN", "NOTE", "MAG", "BT", "IP", "PSI"],
    'getnci("\\\\top***", "node_name", "text")': ["NOTE"],
    'getnci("\\\\top.mag***", "node_name", "signal")': ["BT", "IP", "PSI"],
    'getnci("***:P*", "fullpath")': ["\\{tree}::TOP.MAG:PSI"],
}


def test_plain_mdsthin_gets_the_same_answers_from_both_servers(plain, tree):
    def answer(expression):
        try:
            return np.asarray(plain.get(expression.format(tree=tree)).data()).tolist()
        except exceptions.MdsException as error:
            return str(error)

    got = {expression: answer(expression) for expression in ANSWERS}
    assert json.loads(json.dumps(got).replace(tree.upper(), "{tree}")) == ANSWERS


def test_put_and_set_default(plain):
    plain.setDefault("\\TOP.MAG")
    plain.put("BT", "\\IP * \\TOP:GAIN")
    plain.put("\\TOP:GAIN", "$", np.int32(10))
    assert plain.get("BT").data().tolist() == [10, 20, 40]
    assert plain.getObject("\\IP").dim_of().data().tolist() == [0, 10, 20]
    assert plain.closeAllTrees().data() == 1


def test_get_many_reports_each_failure_alone(plain):
    batch = plain.getMany()
    batch.append("scaled", "\\IP * $", 2)
    batch.append("empty", ".MAG:BT")
    batch.execute()
    assert batch.get("scaled").data().tolist() == [2, 4, 8]
    with pytest.raises(exceptions.TreeNODATA):
        batch.get("empty")


def test_a_failed_open_leaves_the_last_pulse_open(plain, tree):
    with pytest.raises(exceptions.TreeFOPENR):
        plain.openTree(tree, 7)
    assert plain.get("$SHOT").data() == SHOT


def test_creating_a_pulse_wipes_it(plain, connection, tree):
    plain.openTree(tree, -1)
    plain.get("TreeCreatePulseFile($)", np.int32(SHOT))
    assert connection.read_text(tree, SHOT, "NOTE") is None


def test_long_texts_wrap_and_long_names_are_cut(plain, tree):
    assert plain.get("len($)", "x" * 65_540).data() == 4
    plain.get('TreeOpenEdit($,-1);TreeAddNode(":ABCDEFGHIJKLMNO",_n,"TEXT");TreeWrite()', tree)
    assert plain.get('getnci("A*","NODE_NAME")').data().tolist() == ["ABCDEFGHIJKL"]


def test_a_syntax_error_in_put_many_kills_the_connection(plain):
    request = serial.dumps([{b"node": b"GAIN", b"exp": b"1+", b"args": []}])
    with pytest.raises(ConnectionError):
        plain.get("PutManyExecute($)", request)


def test_setevent_keeps_the_low_byte_of_a_number(server, plain):
    with UdpEvents(["done"], "127.0.0.1", server.event_port) as events:
        plain.get('setevent("done",$SHOT)')
        assert heard(events, 1) == [Heard("done", (), b"\x31")]


def test_clients_of_a_shared_server_see_each_others_pulse_unless_they_are_ours(tmp_path):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "intershot.simulator.mdsplus.stand_in",
        tmp_path,
        str(port),
        str(free_port()),
    ]
    with Service("stand-in", [*command, "--shared"], tmp_path / "log") as service:
        service.wait_until(lambda: is_listening(port))
        with mdsthin.Connection(f"127.0.0.1:{port}") as one, mdsthin.Connection(f"127.0.0.1:{port}") as two:
            one.get('TreeOpenNew("t",5)')
            assert two.get("$SHOT").data() == 5
        pulses_stay_apart(f"127.0.0.1:{port}")


def test_any_text_gets_an_answer(tmp_path):
    pieces = [
        "1",
        "2.",
        "_x",
        "$",
        "'a'",
        "\\IP",
        "size",
        "if",
        "else",
        "TreeAddNode",
        "if_error",
        *"()[]{},;:?*+-=`é",
    ]
    with start("stand-in", tmp_path) as server, Connection(server.address) as connection:

        @given(st.lists(st.sampled_from(pieces)).map(" ".join))
        def check(expression):
            answer = connection.ask(Call(expression))
            assert answer.ok or answer.cause.startswith("%T")

        check()
        assert "RECURSIVE" in connection.ask(Call("(" * 5000)).cause
