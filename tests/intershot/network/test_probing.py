from connectors.ssh.login import Login
from intershot.network.probing import measure
from intershot.simulator.wan.profiles import Direction, Profile
from tests.wan import emulated, far_sshd


def test_a_probe_finds_the_round_trip_and_where_each_direction_levels_off(tmp_path):
    with emulated(Profile(Direction(100, 10), Direction(6, 10))) as wan, far_sshd(wan, tmp_path) as sshd:
        measured = measure(Login(**sshd.login), [46], 20, 1, lambda _: None)
    assert 20 <= measured.rtt_ms <= measured.median_rtt_ms
    curves = {}
    for point in measured.points:
        curves.setdefault((point.dscp, point.direction), []).append(point)
    assert list(curves) == [(0, "to"), (0, "from"), (46, "to"), (46, "from")]
    for dscp in (0, 46):
        assert [point.rate_mbps for point in curves[dscp, "from"]] == [10]
        assert 0 < curves[dscp, "from"][0].goodput_mbps < 7
        assert all(0 < point.goodput_mbps <= point.rate_mbps for point in curves[dscp, "to"])
