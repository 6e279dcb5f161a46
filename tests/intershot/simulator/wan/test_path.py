"""Each impairment, measured by ping and iperf3. The bounds allow for chance and for a busy machine."""

import re
import signal
import socket
import statistics
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from intershot.local.process import lives
from intershot.simulator.wan.profiles import Direction, Profile, symmetric
from tests.demo import eventually
from tests.wan import emulated, iperf, ping


def times_ms(report):
    return [float(time) for time in re.findall(r"time=([\d.]+) ms", report)]


def received_mbps(report):
    return report["sum_received"]["bits_per_second"] / 1e6


def test_the_round_trip_is_the_sum_of_both_delays():
    with emulated(Profile(Direction(delay_ms=10), Direction(delay_ms=50))) as wan:
        assert 60 <= min(times_ms(ping(wan, "-c", 20, "-i", 0.02))) < 62


def test_jitter_spreads_the_delay():
    with emulated(Profile(Direction(delay_ms=30, jitter_ms=5), Direction())) as wan:
        low, middle, high = statistics.quantiles(times_ms(ping(wan, "-c", 150, "-i", 0.02)))
    assert middle == pytest.approx(30, abs=3)
    assert (high - low) / 1.349 == pytest.approx(5, rel=0.45)


def test_fermilabs_three_percent_lost_and_four_duplicated():
    with emulated(Profile(Direction(loss_percent=3), Direction(duplicate_percent=4))) as wan:
        report = ping(wan, "-q", "-c", 4000, "-i", 0.0005, "-W", 1)
    received, duplicates = map(int, re.search(r"(\d+) received, \+(\d+) duplicates", report).groups())
    assert 4000 - received == pytest.approx(120, abs=50)
    assert duplicates == pytest.approx(155, abs=60)


def test_each_direction_has_its_own_rate(tmp_path):
    with emulated(Profile(Direction(40, 2), Direction(10, 2))) as wan:
        out, back = (received_mbps(iperf(wan, tmp_path, "-t", 2, *way)) for way in ([], ["-R"]))
    assert 0.8 * 40 < out < 40
    assert 0.8 * 10 < back < 10


@pytest.mark.parametrize(("mtu", "passes"), [(1500, False), (9000, True)])
def test_a_jumbo_frame_needs_a_jumbo_path(mtu, passes):
    with emulated(replace(symmetric(2), mtu=mtu)) as wan:
        assert bool(times_ms(ping(wan, "-c", 1, "-M", "do", "-s", 8972))) == passes


def test_background_traffic_starves_all_but_the_priority_class(tmp_path):
    congested = Profile(Direction(20, 5, background_mbps=26), Direction(20, 5), congestion_control="cubic")
    with emulated(congested) as wan:
        unmarked = received_mbps(iperf(wan, tmp_path, "-t", 2))
        marked = received_mbps(iperf(wan, tmp_path, "-t", 2, "--dscp", 46))
        circuit = received_mbps(iperf(wan, tmp_path, "-t", 2, to=wan.far.circuit_address))
    assert unmarked < 10
    assert min(marked, circuit) > 15


def test_a_black_hole_is_silent_and_a_cut_resets():
    with emulated(symmetric(2)) as wan:
        with wan.far.entered():
            server = socket.create_server((wan.far.address, 7))
        with server, wan.near.entered(), socket.create_connection((wan.far.address, 7), 5) as client:
            with wan.black_hole(), pytest.raises(TimeoutError):
                socket.create_connection((wan.far.address, 7), 0.3)
            with wan.cut():
                client.send(b"?")
                with pytest.raises(ConnectionResetError):
                    client.recv(1)
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection((wan.far.address, 7), 5)
            socket.create_connection((wan.far.address, 7), 5).close()


def test_an_end_has_a_route_to_the_other_and_nowhere_else():
    before = psutil.net_if_addrs().keys()
    with emulated(symmetric(2)) as wan:
        routes = [route.split()[0] for route in wan.near.run("ip", "route").splitlines()]
        assert routes == ["198.18.1.0/30", wan.far.address, wan.far.circuit_address]
        assert psutil.net_if_addrs().keys() == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_however_its_owner_ends(ending):
    emulated(symmetric(2))
    script = """if True:
        import signal, time
        from intershot.simulator.wan.path import Wan
        from intershot.simulator.wan.profiles import symmetric
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
        with Wan(symmetric(2, background_mbps=1)):
            print(flush=True)
            time.sleep(60)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        links = [str(link.readlink()) for link in Path(f"/proc/{owner.pid}/fd").iterdir()]
        namespaces = {link for link in links if link.startswith("net:")}
        helpers = psutil.Process(owner.pid).children()
        owner.send_signal(ending)
    assert len(namespaces) == 3
    assert not any(name in Path("/proc/self/mountinfo").read_text() for name in namespaces)
    assert helpers
    eventually(lambda: not any(map(lives, helpers)), 10)
