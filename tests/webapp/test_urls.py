"""Every address, for every role."""

import re

import pytest
from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from tests.ledgers import hear, run_of
from tests.webapp.callers import Script, account, logged_in, script, secret_for
from webapp.access.callers import person
from webapp.access.tokens import NewToken, make_token
from webapp.api.root import api
from webapp.models import Preset

ROLES = ["anyone", "none", "wall", "viewer", "physicist", "operator", "admin"]
LEAST_ROLES = {
    "anyone": """
        GET /login, POST /login, GET /login/openid, GET /login/openid/done, POST /logout, GET /health
    """,
    "wall": "GET /, GET /live",
    "viewer": """
        GET /timing, GET /timing/compare, GET /timing/what-if, GET /network,
        GET /analyses/{name}/forecast, POST /analyses/{name}/forecast,
        GET /api/v1/timing/report, GET /api/v1/timing/report.html, GET /api/v1/timing/compare,
        GET /api/v1/timing/what-if, GET /api/v1/timing/export, GET /api/v1/timing/live,
        GET /api/v1/timing/forecast/{name}, POST /api/v1/timing/forecast/{name},
        GET /runs, GET /runs/{run_id}, GET /analyses, GET /analyses/{name}, GET /analyses/{name}/versions,
        GET /analyses/{name}/versions/{number}, GET /account, POST /account, POST /account/password,
        POST /account/tokens/{token_id}/revoke, GET /metrics,
        GET /api/v1/, GET /api/v1/docs, GET /api/v1/openapi.json, GET /api/v1/health, GET /api/v1/tokens,
        GET /api/v1/shots, GET /api/v1/shots/{shot}, GET /api/v1/runs, GET /api/v1/runs/{run_id},
        GET /api/v1/runs/{run_id}/plots, GET /api/v1/runs/{run_id}/logs,
        GET /api/v1/runs/{run_id}/inputs.zip, GET /api/v1/runs/{run_id}/outputs.zip,
        GET /api/v1/analyses, GET /api/v1/analyses/{name}, GET /api/v1/analyses/{name}/schema,
        GET /api/v1/analyses/{name}/settings, GET /api/v1/analyses/{name}/presets,
        GET /api/v1/analyses/{name}/versions, GET /api/v1/analyses/{name}/versions/{number},
        GET /api/v1/analyses/{name}/versions/{number}/differences
    """,
    "physicist": """
        POST /runs/start, POST /analyses/{name}/save, POST /analyses/{name}/trial,
        POST /analyses/{name}/trial.zip, POST /analyses/{name}/rerun, POST /analyses/{name}/presets,
        POST /analyses/{name}/presets/{preset_id}/delete, POST /analyses/{name}/versions/{number}/revert,
        POST /api/v1/runs, PATCH /api/v1/analyses/{name}/settings, POST /api/v1/analyses/{name}/trial,
        POST /api/v1/analyses/{name}/trial.zip, POST /api/v1/analyses/{name}/versions/{number}/revert,
        POST /api/v1/analyses/{name}/presets, DELETE /api/v1/analyses/{name}/presets/{preset_id},
        DELETE /api/v1/tokens/{token_id}
    """,
    "operator": """
        POST /shots/{shot}/pin, POST /shots/{shot}/unpin, POST /runs/{run_id}/cancel,
        POST /runs/{run_id}/retry,
        POST /analyses/{name}/pause, POST /analyses/{name}/resume, GET /audit, GET /api/v1/audit,
        POST /api/v1/shots/{shot}/pin, POST /api/v1/shots/{shot}/unpin,
        POST /api/v1/runs/{run_id}/cancel, POST /api/v1/runs/{run_id}/retry,
        POST /api/v1/analyses/{name}/pause, POST /api/v1/analyses/{name}/resume
    """,
    "admin": """
        GET /people, POST /people, POST /people/{name}, GET /api/v1/accounts, POST /api/v1/accounts,
        PATCH /api/v1/accounts/{name}, POST /api/v1/tokens
    """,
}
ADDRESSES = [(*entry.split(), role) for role, listed in LEAST_ROLES.items() for entry in listed.split(",")]


def routes(patterns, prefix="/"):
    for pattern in patterns:
        path = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(pattern.pattern))
        yield from routes(pattern.url_patterns, path) if hasattr(pattern, "url_patterns") else [path]


def test_the_table_holds_every_address_and_every_operation_of_the_api():
    assert set(routes(get_resolver().url_patterns)) == {path for _, path, _ in ADDRESSES}
    operations = api.get_openapi_schema()["paths"]
    in_api = {(method.upper(), path) for path, methods in operations.items() for method in methods}
    assert in_api <= {(method, path) for method, path, _ in ADDRESSES}


def caller_for(role, path):
    if role == "anyone":
        return Client()
    if role == "wall":
        client = Script(secret_for("wall")) if path.startswith("/api") else Client()
        client.get("/", {"token": secret_for("wall")})
        return client
    if role == "none" and path.startswith("/api"):
        _, secret = make_token(NewToken(name="old"), person(owner := account("viewer", "left")))
        type(owner).objects.filter(id=owner.id).update(role=0)
        return Script(secret)
    return script(role) if path.startswith("/api") else logged_in(role)


@pytest.mark.parametrize("role", ROLES)
def test_each_address_admits_just_the_roles_that_it_should(facility, role):
    hear(facility, 7, "armed", "pulse")
    account("viewer", "first")
    preset = Preset.objects.create(analysis="first", name="p", values={}, author="a")
    values = {"run_id": run_of(7).id, "shot": 7, "name": "first", "number": 1}
    values |= {"preset_id": preset.id, "token_id": 10**6}
    clients = {kind: caller_for(role, kind) for kind in ("/", "/api")}
    wrong = []
    for method, path, least in sorted(ADDRESSES, key=lambda address: address[1] == "/logout"):
        client = clients["/api" if path.startswith("/api") else "/"]
        with transaction.atomic():
            response = client.generic(method, path.format(**values), "{}", "application/json")
            transaction.set_rollback(True)
        status = response.status_code
        is_refused = status in (401, 403) or response.get("Location", "").startswith("/login?next=")
        if is_refused == (ROLES.index(role) >= ROLES.index(least)) or status in (405, 500):
            wrong.append((method, path, status))
    assert wrong == []


def test_no_action_can_be_reached_by_a_link(facility):
    client = logged_in("admin")
    gets = {path for method, path, _ in ADDRESSES if method == "GET"}
    for path in {path for _, path, _ in ADDRESSES} - gets:
        values = dict.fromkeys(["run_id", "shot", "number", "preset_id", "token_id"], 1)
        assert client.get(path.format(name="first", **values)).status_code == 405, path


def test_pages_load_nothing_from_elsewhere(facility):
    client = logged_in("admin")
    for path in ("/", "/analyses/first", "/api/v1/docs"):
        response = client.get(path)
        assert "default-src 'self'" in response["Content-Security-Policy"]
        assets = re.findall(r'<(?:script|link|img)[^>]* (?:src|href)="([^"]+)"', response.text)
        assert assets
        for asset in assets:
            assert asset.startswith("/static/")
            assert b"".join(client.get(asset).streaming_content)
