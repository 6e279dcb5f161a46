"""Scenarios that multicast or bind every interface, and so run in a network namespace of their own."""

import select
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from connectors.mdsplus import trees
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection, Query
from connectors.mdsplus.events import Heard, TcpEvents, UdpEvents, send_event
from intershot.local.ports import is_listening
from intershot.local.process import Service
from intershot.simulator.mdsplus.gate import environment
from tests.connectors.mdsplus.servers import MODEL, SHOT, assert_same, new_name, waveform
from tests.needs import lacking, program

_SET_UP = '"$0" link set lo up multicast on && "$0" route add 224.0.0.0/4 dev lo && exec "$@"'


def run_isolated(scenario, folder, needs=None):
    if needs and not shutil.which(needs):
        lacking(needs)
    inside = [program("unshare"), "--map-root-user", "--net", "sh", "-c", _SET_UP, program("ip")]
    if subprocess.run([*inside, "true"], capture_output=True).returncode:
        lacking("network namespaces")
    subprocess.run(
        [*inside, sys.executable, "-m", __name__, scenario, folder], check=True, cwd=Path(__file__).parents[3]
    )


def heard(events, count):
    got = []
    while len(got) < count:
        assert select.select([events], [], [], 30)[0], f"heard only {got}"
        got += events.receive()
    return got


def multicast(_):
    for address, interface in [("224.0.0.175", None), ("compat", "lo"), ("239.1.2.10-19", "127.0.0.1")]:
        names = ["arm", "store"]
        with UdpEvents(names, address, 4000, interface) as one, UdpEvents(names, address) as two:
            for name in names:
                send_event(name, b"190001", address, 4000)
            assert heard(one, 2) == heard(two, 2) == [Heard(name, (SHOT,), b"190001") for name in names]


def real_server(folder):
    mdsip, address = Path(shutil.which("mdsip")), "239.1.2.10-19"
    (folder / "hosts").write_text("* | SELF\n")
    variables = environment(mdsip, folder, 4000) | {"mdsevent_address": address}
    for port, mode in [(8000, "-m"), (8001, "-s")]:
        command = [mdsip, mode, "-p", str(port), "-h", folder / "hosts", "-c", "9"]
        with Service("mdsip", command, folder / "log", variables) as service:
            service.wait_until(lambda port=port: is_listening(port))
            # Clients that work at the same moment can crash these servers: see docs/mdsplus.md.
            pulses_stay_apart(f"127.0.0.1:{port}", at_once=1)
            with (
                Connection(f"127.0.0.1:{port}") as connection,
                TcpEvents(connection.address, ["arm", "store"]) as tcp,
                UdpEvents(["arm", "store"], address) as udp,
            ):
                with Connection(connection.address) as other:
                    assert other.shares_process_with(connection)
                for name in ("store", "arm"):
                    connection.set_event(name, SHOT)
                    assert heard(tcp, 1) == [Heard(name, (), b"")]
                    assert heard(udp, 1)[0].shots == (SHOT,)


def pulses_stay_apart(address, at_once=3):
    name = new_name()

    def work(own, pulse, turn):
        signal = waveform([pulse, turn] * 500)
        own.write(name, pulse, {"\\IP": signal})
        assert_same(own.read(name, pulse, {"x": Query("\\IP", 1, "base")})["x"], signal)

    with Connection(address) as one, Connection(address) as two, Connection(address) as three:
        trees.create_model(one, name, MODEL)
        for pulse in (1, 2, 3):
            trees.create_pulse(one, name, pulse)
        with ThreadPoolExecutor(at_once) as pool:
            for turn in range(30):
                list(pool.map(work, (one, two, three), (1, 2, 3), [turn] * 3))
        one.ask(Call("TreeOpen($,1)", name))
        two.ask(Call("TreeOpen($,2)", name))
        assert one.ask(Call("$SHOT")).number == 1


if __name__ == "__main__":
    {"multicast": multicast, "real_server": real_server}[sys.argv[1]](Path(sys.argv[2]))
