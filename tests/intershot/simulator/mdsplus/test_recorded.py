import json
import socket

import pytest

from connectors.mdsplus import serial, wire
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection
from tests.connectors.mdsplus.servers import start


@pytest.fixture
def recorded(data):
    return json.loads((data / "mdsplus" / "mdsip-exchanges.json").read_text())


def exchange(link, request_hex):
    link.sendall(bytes.fromhex(request_hex))
    size = link.recv(4, socket.MSG_WAITALL)
    return size + link.recv(int.from_bytes(size, "little") - 4, socket.MSG_WAITALL)


def meaning(reply, serialized):
    """The header up to the dimensions in use, and the data. Which odd status means success varies."""
    _, status, length, *header, rank = wire.HEADER.unpack_from(reply)[:9]
    success = 1 if status & 1 else status
    if serialized:
        return success, header, repr(serial.loads(reply[wire.HEADER.size :]))
    return success, header, length, reply[16 : 16 + 4 * rank], reply[wire.HEADER.size :]


def test_the_recorded_requests_get_the_recorded_replies(server, recorded):
    with socket.create_connection(("127.0.0.1", server.port)) as link:
        for step in recorded["exchanges"]:
            serialized = "ManyExecute" in step.get("expr", "")
            got, wanted = exchange(link, step["request_hex"]), bytes.fromhex(step["reply_hex"])
            assert meaning(got, serialized) == meaning(wanted, serialized), step["id"]


def test_a_subscriber_gets_the_recorded_notices(recorded, tmp_path):
    subscription = recorded["tcp_event_subscription"]
    with (
        start("stand-in", tmp_path) as server,
        socket.create_connection(("127.0.0.1", server.port)) as link,
        Connection(server.address) as sender,
    ):
        exchange(link, recorded["exchanges"][0]["request_hex"])
        assert exchange(link, subscription["request_hex"]).hex() == subscription["reply_hex"]
        for notice in subscription["notifications"]:
            sender.ask(Call("setevent($,$)", "y", notice["payload_sent"]))
            assert exchange(link, "").hex() == notice["hex"]
