import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client

from tests.ledgers import started
from tests.webapp import provider as double
from tests.webapp.callers import account, script
from webapp.models import Account

ROLES = {"physics": "physicist", "ops": "operator"}


@pytest.fixture
def provider(db, settings, tmp_path, request):
    (tmp_path / "secret").write_text(double.CLIENT_SECRET)
    with double.provider() as server:
        openid = {"issuer": server.url, "client_id": double.CLIENT_ID, "client_secret": {"file": "secret"}}
        openid["roles"] = getattr(request, "param", ROLES)
        settings.FACILITY = started(tmp_path, {"web": {"openid": openid}})
        server.claims = {"sub": "1", "preferred_username": "Ada", "groups": ["physics", "choir"]}
        yield server


def way_back(client):
    address = httpx.get(client.get("/login/openid?next=/runs")["Location"], trust_env=False).headers[
        "Location"
    ]
    return address.removeprefix("http://127.0.0.1:8050")


def log_in(client):
    return client.get(way_back(client))


def test_a_group_gives_its_role_at_each_login(provider, client):
    assert log_in(client)["Location"] == "/runs"
    assert [client.get("/api/v1/").json()[key] for key in ("caller", "role")] == ["ada", "physicist"]
    provider.claims["groups"] = ["choir"]
    log_in(Client())
    assert client.get("/runs").status_code == 403
    assert Account.objects.count() == 1


@pytest.mark.parametrize("provider", [{}], indirect=True)
def test_without_groups_a_newcomer_reads_nothing_until_an_admin_gives_a_role(provider, client):
    log_in(client)
    assert "no role yet" in client.get("/").text
    script("admin").send("patch", "accounts/ada", {"role": "viewer"})
    log_in(client)
    assert client.get("/").status_code == 200


def test_a_local_accounts_name_does_not_lead_to_it(provider, client):
    account("admin", "ada")
    log_in(client)
    assert [client.get("/api/v1/").json()[key] for key in ("caller", "role")] == ["ada-2", "physicist"]


@pytest.mark.parametrize(
    "claims", [{"aud": "another"}, {"iss": "http://127.0.0.1:1"}, {"nonce": "old"}, {"exp": 1}], ids=str
)
def test_an_id_token_that_is_not_for_this_login_is_refused(provider, client, claims):
    provider.claims |= claims
    assert log_in(client).status_code == 403
    assert not Account.objects.exists()


def test_an_id_token_with_another_signature_is_refused(provider, client):
    provider.key = rsa.generate_private_key(65537, 2048)
    assert log_in(client).status_code == 403


def test_a_login_ends_only_in_the_browser_that_began_it(provider, client):
    assert Client().get(way_back(client)).status_code == 403
