import json
import socket

import pytest

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.mdsplus.connection import Connection
from connectors.mdsplus.events import Heard, TcpEvents, UdpEvents, destination, send_event
from intershot.local.ports import free_port
from tests.connectors.mdsplus.isolated import heard, run_isolated
from tests.connectors.mdsplus.servers import SHOT, start


@pytest.fixture
def port():
    return free_port()


def send_raw(datagram, port):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(datagram, ("127.0.0.1", port))


def test_recorded_datagrams_are_heard_under_the_listeners_spelling(data, port):
    recorded = json.loads((data / "mdsplus" / "mdsip-exchanges.json").read_text())["udp_events"]
    with UdpEvents(["shot_start", "Store_Done", "MAG_ DONE"], "127.0.0.1", port) as events:
        for event in recorded:
            send_raw(bytes.fromhex(event["hex"]), port)
        got = [(event.name, event.shots) for event in heard(events, 3)]
    assert got == [("shot_start", ()), ("Store_Done", (SHOT,)), ("MAG_ DONE", (SHOT,))]


def test_malformed_and_foreign_datagrams_are_dropped(port):
    good = b"\0\0\0\1A\0\0\0\00212"
    oversized = b"\0\0\0\1A" + (5000).to_bytes(4) + bytes(5000)
    with UdpEvents(["a"], "127.0.0.1", port) as events:
        assert events.receive() == []
        for bad in [*(good[:cut] for cut in range(len(good))), good + b"3", b"\xff" * 9, oversized]:
            send_raw(bad, port)
        send_event("other", b"12", "127.0.0.1", port)
        send_event("a", b"34", "127.0.0.1", port)
        assert heard(events, 1) == [Heard("a", (34,), b"34")]


@pytest.mark.parametrize("shot", [SHOT, 256, 1160930033])
def test_a_servers_event_carries_the_whole_shot(server, connection, shot):
    with UdpEvents(["efit_done"], "127.0.0.1", server.event_port) as events:
        connection.set_event("efit_done", shot)
        assert heard(events, 1)[0].shots == (shot,)


def test_a_subscription_gives_wake_ups_until_it_breaks(tmp_path):
    with start("stand-in", tmp_path) as server, TcpEvents(server.address, ["a", "b"]) as events:
        with Connection(server.address) as connection:
            for name in "bcab":
                connection.set_event(name, SHOT)
        assert heard(events, 3) == [Heard(name, (), b"") for name in "bab"]
        server.service.stop()
        with pytest.raises(TransientError):
            heard(events, 1)


@pytest.mark.parametrize(
    ("address", "expected"),
    [("224.0.0.175", "224.0.0.175"), ("compat", "225.0.0.131"), ("239.1.2.10-19", "239.1.2.15")],
)
def test_an_events_group_follows_its_name(address, expected):
    assert destination("a b", address) == expected


@pytest.mark.parametrize("address", ["", "localhost", "224.0.0.9-3", "224.0.0.256", "300.0.0.1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(PermanentError, match="no event address"):
        destination("a", address)


def test_a_port_in_use_needs_a_person(port):
    with UdpEvents(["a"], "127.0.0.1", port), pytest.raises(NeedsPersonError, match=str(port)):
        UdpEvents(["a"], "127.0.0.1", port)


def test_multicast_is_heard_by_two_listeners(tmp_path):
    run_isolated("multicast", tmp_path)


def test_a_real_multi_client_server_keeps_pulses_apart_and_delivers_events(tmp_path):
    run_isolated("real_server", tmp_path, needs="mdsip")
