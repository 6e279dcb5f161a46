import json
import time

import pytest

from connectors.errors import NeedsPersonError, TransientError
from connectors.oscars.api import TERM_S, Oscars, RefusedError
from connectors.oscars.config import Account, Path
from intershot.simulator.oscars import OscarsDouble

ENDS = {
    "near": {"port": "ga-cr6:1/1/c7/1", "vlan": 3000},
    "far": {"port": "lbnl59-cr6:1/1/c14/1", "vlan": 3000},
}
PATH = Path(**ENDS, rate_mbps=1000)


@pytest.fixture
def double(tmp_path):
    with OscarsDouble(tmp_path) as running:
        yield running


@pytest.fixture
def oscars(double):
    with Oscars(Account(**double.account)) as client:
        yield client


def hold(oscars, path=PATH):
    name, now = oscars.new_id(), int(time.time())
    oscars.hold(name, "run day", path, now, now + TERM_S)
    return name


def active(oscars, double):
    oscars.commit(name := hold(oscars))
    double.skip(31)
    return name


def test_a_circuit_is_held_built_extended_and_released(oscars, double):
    name = hold(oscars)
    assert oscars.info(name).state == "held"
    oscars.commit(name)
    assert oscars.info(name).state == "building"
    double.skip(31)
    assert oscars.info(name).state == "up"
    oscars.extend(name, int(time.time()) + 3 * TERM_S)
    double.skip(2 * TERM_S)  # The token has expired too.
    assert oscars.info(name).state == "up"
    oscars.release(name)
    oscars.release(name)
    assert (oscars.info(name).state, double.held()) == ("ended", [])


def test_one_released_before_its_start_is_forgotten(oscars):
    oscars.commit(name := hold(oscars))
    oscars.release(name)
    oscars.release(name)
    assert oscars.info(name) is None


def test_requests_have_the_bodies_derived_from_the_servers_source(oscars, double, data):
    bodies = json.loads((data / "services/oscars/derived_bodies.json").read_text())
    wanted = bodies["POST /protected/hold"]["request"]
    double._routes["POST /api/pce/paths"] = lambda _: bodies["POST /api/pce/paths"]["response_excerpt"]
    double.skip(wanted["begin"] - time.time())
    oscars.hold("C7WG", "run day", PATH, wanted["begin"], wanted["end"])
    oscars.commit("C7WG")
    double.skip(31)
    oscars.extend("C7WG", 1798830000)
    oscars.release("C7WG")
    sent = {request.line: request for request in double.requests}
    for line in bodies.keys() - {"_note"}:
        if "request" in bodies[line]:
            assert sent[line].values == bodies[line]["request"]
        else:
            assert sent[line].body == bodies[line]["request_raw_text"]


def test_two_ports_of_one_router_need_no_path(oscars, double):
    name = hold(oscars, Path(**ENDS | {"far": {"port": "ga-cr6:1/1/c8/1", "vlan": 7}}, rate_mbps=1))
    asked = double.bookings[name].asked
    assert (asked["junctions"], asked["pipes"]) == ([{"device": "ga-cr6"}], [])


def test_refusals_say_what_was_refused(oscars, double):
    name = active(oscars, double)
    with pytest.raises(RefusedError, match="hold 1000 Mb/s between ga-cr6:1/1/c7/1 VLAN 3000"):
        hold(oscars)
    with pytest.raises(RefusedError, match=f"commit {name}"):
        oscars.commit(name)
    double.refusing = True
    with pytest.raises(RefusedError, match="no path with 1000 Mb/s from ga-cr6 to lbnl59-cr6"):
        hold(oscars)


def test_an_extension_that_is_called_a_success_but_did_not_happen_is_a_refusal(oscars, double):
    name = active(oscars, double)
    double.refusing = True
    with pytest.raises(RefusedError, match="cannot extend"):
        oscars.extend(name, int(time.time()) + 2 * TERM_S)


def test_a_circuit_that_the_routers_lose_has_failed(oscars, double):
    name = active(oscars, double)
    double.break_circuits()
    assert oscars.info(name).state == "failed"


@pytest.mark.parametrize("status", [None, 503, 200])
def test_an_outage_is_transient(oscars, double, status):
    double.fail("GET /api/conn/info", status)
    with pytest.raises(TransientError, match=double.url):
        oscars.info("C7WG")


def test_a_wrong_secret_or_group_needs_a_person(oscars, double, tmp_path):
    double.fail("GET /protected", 403, times=2)
    with pytest.raises(NeedsPersonError, match="group"):
        oscars.new_id()
    (tmp_path / "oscars").write_text("wrong")
    double.skip(600)
    with pytest.raises(NeedsPersonError, match="client_secret"):
        oscars.new_id()
