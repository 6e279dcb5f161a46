import socket
from pathlib import Path

import pytest

from connectors.errors import IntershotError
from connectors.route import Route
from connectors.ssh.login import Login
from intershot.facility.machine import Server
from intershot.local.sshd import LocalSshd
from intershot.network import marks
from intershot.simulator.mdsplus.server import LocalMdsplus
from intershot.simulator.wan.profiles import symmetric
from tests.facilities import make_facility
from tests.wan import emulated, far_sshd


def marked(dscp):
    return {"analyses": {"first": {"dscp": dscp, "sites": ["far"]}}}


@pytest.mark.parametrize(("written", "dscp"), [(6, 6), ("EF", 46), ("af41", 34), ("CS1", 8)])
def test_a_code_point_is_a_number_or_a_name(tmp_path, written, dscp):
    facility = make_facility(tmp_path, marked(written))
    assert list(marks.checks(facility)) == [f"site far: mark {dscp}", f"mdsplus main: mark {dscp}"]


@pytest.mark.parametrize("written", [64, -1, "AF51", "000110", True])
def test_what_is_no_code_point_is_refused(tmp_path, written):
    with pytest.raises(IntershotError, match=r"analyses\.first\.dscp"):
        make_facility(tmp_path, marked(written))


def test_only_the_analysis_that_may_marks_its_ssh_and_mdsplus_connections(world, monkeypatch):
    world.set_up(marked("EF"))
    world.fire(7, 1.0)
    connect, seen = Route.connect, set()

    def watched(route, host, port, timeout_s):
        wire = connect(route, host, port, timeout_s)
        seen.add((port, wire.getsockopt(socket.IPPROTO_IP, socket.IP_TOS) >> 2))
        return wire

    monkeypatch.setattr(Route, "connect", watched)
    for analysis, dscp in (("first", 46), ("second", 0)):
        attempt = world.attempt(7, analysis)
        seen.clear()
        world.perform(attempt, "stage_in", "follow", "write_back")
        assert [mark for _, mark in seen] == [dscp, dscp]


@pytest.mark.parametrize(
    ("settings", "reflects", "dscp"), [("IPQoS ef", 0, 46), ("IPQoS none", 1, 46), ("IPQoS cs1", 1, 8)]
)
def test_doctor_sees_what_marks_sshds_replies(tmp_path, settings, reflects, dscp):
    with emulated(symmetric(2)) as wan, far_sshd(wan, tmp_path, settings) as sshd:
        wan.far.sysctl("ipv4.tcp_reflect_tos", reflects)
        [finding] = marks.of_site("far", Login(**sshd.login), 46)
    assert finding.detail.startswith(f"sshd marks its replies {dscp}; replies arrive marked {dscp}")
    assert ("needs `IPQoS 0xb8`" in finding.detail) == (dscp != 46)


def test_doctor_sees_sshds_mark_over_ipv6(tmp_path):
    settings = "IPQoS ef\nListenAddress [::1]:2222"
    with emulated(symmetric(2)) as wan, wan.near.entered():
        if not Path("/proc/thread-self/net/if_inet6").exists():
            pytest.skip("This kernel has no IPv6.")
        with LocalSshd(tmp_path, 2222, settings=settings) as sshd:
            known_hosts = Path(sshd.login["known_hosts"])
            known_hosts.write_text(known_hosts.read_text().replace("127.0.0.1", "::1"))
            [finding] = marks.of_site("far", Login(**sshd.login | {"host": "::1"}), 46)
    assert finding.detail.startswith("sshd marks its replies 46; how replies arrive cannot be seen")
    assert "IPQoS" not in finding.detail


@pytest.mark.parametrize(("reflects", "dscp"), [(0, 0), (1, 6)])
def test_doctor_sees_whether_mdsplus_reflects_the_mark(tmp_path, reflects, dscp):
    with emulated(symmetric(2)) as wan, wan.near.entered(), LocalMdsplus(tmp_path, 8000, 4000) as mdsplus:
        wan.near.sysctl("ipv4.tcp_reflect_tos", reflects)
        [finding] = marks.of_server("main", Server(address=mdsplus.address), 6)
    assert finding.detail.startswith(f"replies arrive marked {dscp}")
    assert ("tcp_reflect_tos" in finding.detail) != reflects
