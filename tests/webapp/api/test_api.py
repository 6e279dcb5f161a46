import pytest
from prometheus_client.parser import text_string_to_metric_families

from intershot.ledger.models import Audit, Run
from tests.ledgers import finish, hear, run_of
from tests.webapp.callers import all_well, logged_in, script

pytestmark = pytest.mark.usefixtures("facility")


def test_pages_of_a_list_hold_each_row_once_even_as_rows_are_added(facility):
    for shot in range(1, 6):
        hear(facility, shot, "pulse")
    viewer, shots, address = script("viewer"), [], "/api/v1/runs/?analysis=first&limit=2"
    while address:
        page = viewer.get(address).json()
        shots, address = shots + [run["shot"] for run in page["items"]], page["next"]
        hear(facility, 100 + len(shots), "pulse")
    assert shots == [5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("address", "hint"), [("timing/report?cycle=5", "cycle_s"), ("runs?stat=failed", "state")]
)
def test_a_mistyped_parameter_is_refused_with_the_right_ones(address, hint):
    answer = script("viewer").get(f"/api/v1/{address}")
    assert answer.status_code == 422
    assert hint in answer.json()["detail"].partition("takes")[2]


def test_a_trailing_slash_makes_no_difference(facility):
    hear(facility, 7, "armed", "pulse")
    operator = script("operator")
    assert operator.read("shots") == operator.read("shots/")
    assert operator.get("/api/v1").json()["role"] == "operator"
    assert operator.send("post", "shots/7/pin/").json()["pinned"]
    assert set(operator.read("shots/7")["phases"]) == {"armed", "pulse"}


def test_an_operators_actions_are_audited_and_refused_when_they_make_no_sense(facility):
    hear(facility, 7, "pulse")
    operator, run = script("operator"), f"runs/{run_of(7).id}"
    assert operator.send("post", f"{run}/retry").status_code == 422
    assert operator.send("post", f"{run}/cancel").json()["state"] == "cancelled"
    assert "cannot be cancelled" in operator.send("post", f"{run}/cancel").json()["detail"]
    assert operator.send("post", f"{run}/retry").json()["state"] == "pending"
    assert operator.send("post", "analyses/first/pause").json()["paused"]
    entries = operator.read("audit?who=script-operator")["items"]
    assert [entry["action"] for entry in entries] == ["pause", "retry", "cancel", "make token"]


def test_settings_are_changed_compared_and_reverted():
    physicist, address = script("physicist"), "analyses/first/settings"
    assert physicist.read("analyses/first/schema")["properties"]["factor"]["maximum"] == 100
    assert physicist.send("patch", address, {"values": {"factor": 3}, "enabled": False}).json()["number"] == 2
    assert physicist.send("patch", address, {"values": {"factor": 4}, "base": 1}).status_code == 409
    assert physicist.read("analyses/first/versions/2/differences")["items"] == [
        {"path": ["values", "factor"], "before": 2, "after": 3},
        {"path": ["enabled"], "before": True, "after": False},
    ]
    assert physicist.send("post", "analyses/first/versions/1/revert").json()["values"] == {"factor": 2}
    assert [version["number"] for version in physicist.read("analyses/first/versions")["items"]] == [3, 2, 1]


def test_presets_are_kept_listed_and_deleted():
    physicist, address = script("physicist"), "analyses/first/presets"
    preset = physicist.send("post", address, {"name": "high", "values": {"factor": 9}}).json()
    assert physicist.read(address)["items"] == [preset]
    assert physicist.send("delete", f"{address}/{preset['id']}").status_code == 204
    assert physicist.read(address)["items"] == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("patch", "analyses/first/settings", {"values": {"factor": 0}}, 422, "factor"),
        ("patch", "analyses/first/settings", {"values": {"before": "rm"}}, 422, "no such key"),
        ("patch", "analyses/first/settings", {"factor": 3}, 422, "factor"),
        ("patch", "analyses/first/settings", {"sites": []}, 422, "near, far"),
        ("patch", "analyses/first/settings", {"enabled": False, "note": "\0"}, 422, "note"),
        ("patch", "analyses/third/settings", {}, 404, "first, second"),
        ("post", "runs", {"shots": "9-1"}, 422, "backwards"),
        ("post", "runs", {"shots": "1-9999999"}, 422, "limit"),
        ("post", "runs", {"shots": []}, 422, "Name a shot"),
        ("post", "runs", {"shots": [7]}, 503, "127.0.0.1:1"),
        ("get", "runs?limit=100000", None, 422, "limit"),
        ("get", "runs?analysis=%00", None, 400, "cannot be stored"),
        ("get", f"runs/{10**30}", None, 404, "no run"),
        ("get", "nothing", None, 404, "nothing at this address"),
    ],
)
def test_a_bad_request_gets_its_cause_and_changes_nothing(method, path, body, status, cause):
    physicist = script("physicist")
    response = physicist.send(method, path, body)
    assert (response.status_code, cause in str(response.json()["detail"])) == (status, True), response.text
    assert Audit.objects.count() == 1


@pytest.mark.parametrize("query", ["shot=abc", "state=odd", "before=x", f"shot={10**30}", f"before={10**30}"])
def test_a_mistyped_filter_on_a_page_is_no_server_error(query):
    assert logged_in("viewer").get(f"/runs?{query}").status_code in (200, 422)


def test_health_is_one_word_for_anyone_and_in_full_for_a_viewer(client):
    assert client.get("/health").json() == {"status": "degraded"}
    assert "not running" in script("viewer").read("health")["alerts"][0]["cause"]
    all_well()
    assert client.get("/health").json() == {"status": "ok"}


def test_prometheus_reads_the_metrics(facility):
    hear(facility, 7, "pulse", ago_s=30)
    hear(facility, 8, "pulse", ago_s=10)
    finish(run_of(7))
    finish(run_of(7, "second"), Run.State.FAILED)
    families = text_string_to_metric_families(script("viewer").get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert samples["intershot_shot",] == 8
    assert samples["intershot_runs", "second", "failed"] == samples["intershot_runs", "first", "pending"] == 1
    assert samples["intershot_pulses_behind", "first"] == 1
    assert samples["intershot_latency_seconds", "first"] >= 30
    assert samples["intershot_part_up", "listener"] == 0
