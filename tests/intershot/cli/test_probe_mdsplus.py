import json
import socket

import numpy as np
import pytest
from typer.testing import CliRunner

from connectors.errors import PermanentError
from connectors.mdsplus.channel import Channel
from intershot.cli.app import app
from tests.connectors.mdsplus.servers import SHOT, connection, server, tree, waveform  # noqa: F401
from tests.facilities import write_facility


@pytest.fixture
def probe(server, tree, tmp_path):  # noqa: F811
    file = write_facility(
        tmp_path, {"mdsplus": {"tree": tree, "servers": {"main": {"address": server.address}}}}
    )

    def run(*options):
        arguments = ["probe", "mdsplus", "--facility", str(file), *map(str, options)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def test_each_client_asks_for_the_piece_unmarked_and_then_marked(probe, monkeypatch):
    pieces, ask = [], Channel.ask

    def recording(channel, call):
        if np.asarray((answer := ask(channel, call)).datum).nbytes == 500_000:
            pieces.append(channel.socket.getsockopt(socket.IPPROTO_IP, socket.IP_TOS) >> 2)
        return answer

    monkeypatch.setattr(Channel, "ask", recording)
    rows = json.loads(probe("--mb", 0.5, "--requests", 3, "--clients", 2, "--dscp", 6, "--json"))["rows"]
    assert pieces == [0] * 8 + [6] * 8
    assert [(row["dscp"], row["piece_mb"]) for row in rows] == [(0, 0.5), (6, 0.5)]
    assert all(0 < row["slowest_mbps"] <= row["mbps"] <= row["fastest_mbps"] for row in rows)


def test_it_can_read_a_signal_of_the_current_shot(probe, connection, tree):  # noqa: F811
    connection.write(tree, SHOT, {"\\IP": waveform(np.ones(250_000))})
    connection.set_current_shot(tree, SHOT)
    headings, row = probe("--expression", "\\IP", "--requests", 1).splitlines()
    assert ("piece MB" in headings, row.split()[2]) == (True, "1.0")


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (["moon"], "no server 'moon'"),
        (["--clients", 9], "8 readers at most"),
        (["--shot", 1], "need --expression"),
        (["--expression", "\\IP", "--shot", SHOT], "IP cannot be read"),
    ],
)
def test_a_mistake_is_named(probe, options, fault):
    with pytest.raises(PermanentError, match=fault):
        probe(*options)
