from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from intershot.ledger.models import Audit, Pause
from intershot.local.web import demo_token_file
from tests.webapp.callers import PASSWORD, Script, account, logged_in, script, secret_for
from webapp.access.login import TRIES_A_NAME
from webapp.models import Account, Token

pytestmark = pytest.mark.usefixtures("facility")


def test_a_new_installation_has_no_account_and_says_how_to_add_one(client):
    assert not Account.objects.exists()
    assert "intershot web add-user" in client.get("/", follow=True).text


def test_logging_in_leads_to_the_page_that_was_wanted(client):
    account("viewer", "ada")
    login = client.get("/runs")["Location"]
    assert client.post(login, {"name": " Ada ", "password": PASSWORD})["Location"] == "/runs"
    assert client.get("/runs").status_code == 200
    client.post("/logout")
    assert client.get("/runs").status_code == 302


def test_logging_in_never_leads_to_another_site(client):
    account("viewer")
    response = client.post("/login?next=//elsewhere.invalid/", {"name": "viewer", "password": PASSWORD})
    assert response["Location"] == "/"


def test_wrong_passwords_lock_that_name_out_from_that_address_only(client):
    account("viewer")
    right = {"name": "viewer", "password": PASSWORD}
    for _ in range(TRIES_A_NAME):
        assert client.post("/login", right | {"password": "wrong"}).status_code == 400
    assert client.post("/login", right).status_code == 429
    assert client.post("/login", right, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_right_passwords_never_lock_anyone_out(client):
    account("viewer")
    for _ in range(TRIES_A_NAME + 2):
        assert client.post("/login", {"name": "viewer", "password": PASSWORD}).status_code == 302


def test_a_wall_link_works_without_cookies_and_then_without_the_link():
    secret = secret_for("wall")
    assert Client().get("/", {"token": secret}).status_code == 200
    screen = Client()
    screen.get("/", {"token": secret})
    assert 'class="wall"' in screen.get("/").text
    Token.objects.all().delete()
    assert screen.get("/").status_code == 302


def test_a_wall_link_logs_out_whoever_opened_it():
    admin = logged_in("admin")
    admin.get("/", {"token": secret_for("wall")})
    assert admin.get("/people").status_code == 403


def test_an_api_token_does_not_work_in_a_link(client):
    assert client.get("/", {"token": secret_for("admin")}).status_code == 302


def test_the_demos_link_is_an_admins_only_while_its_file_exists(client, facility):
    path = demo_token_file(facility)
    path.parent.mkdir(parents=True)
    path.write_text("abc")
    assert client.get("/", {"token": "é"}).status_code == 302
    assert client.get("/", {"token": "abc"}).status_code == 200
    assert client.get("/people").status_code == 200
    path.unlink()
    assert client.get("/people").status_code == 302


def test_a_token_is_kept_only_as_a_digest_and_ends_when_it_expires():
    secret = secret_for("viewer", days=1)
    assert secret not in str([*Token.objects.values(), *Audit.objects.values()])
    assert Script(secret).get("/api/v1/runs").status_code == 200
    Token.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert Script(secret).get("/api/v1/runs").status_code == 401


def test_a_token_never_outranks_its_owner():
    operator = script("operator")
    script("admin").send("patch", "accounts/script-operator", {"role": "viewer"})
    assert operator.send("post", "analyses/first/pause").status_code == 403
    assert logged_in("viewer").post("/account", {"name": "x", "role": "admin"}).status_code == 403
    assert logged_in("operator").post("/account", {"name": "x", "role": "wall"}).status_code == 403


def test_people_see_and_revoke_only_their_own_tokens():
    secret_for("physicist")
    token, other = Token.objects.get(), logged_in("operator")
    assert "script-physicist" not in other.get("/account").text
    assert other.post(f"/account/tokens/{token.id}/revoke").status_code == 404
    logged_in("admin").post(f"/account/tokens/{token.id}/revoke")
    assert not Token.objects.exists()


def test_a_session_changes_nothing_without_its_csrf_token():
    client = Client(enforce_csrf_checks=True)
    client.force_login(account("admin"))
    assert client.post("/analyses/first/pause").status_code == 403
    assert client.post("/api/v1/analyses/first/pause").status_code == 401
    assert client.get("/api/v1/analyses").status_code == 200
    assert not Pause.objects.exists()


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ({"password": "short"}, "too short"),
        ({"password": "123456789012345"}, "numeric"),
        ({"name": "facility file"}, "name"),
        ({"name": "ADMIN"}, "already an account"),
        ({"role": "wall"}, "role"),
    ],
)
def test_a_bad_account_is_refused_with_its_cause(new, cause):
    given = {"name": "ada", "role": "viewer", "password": PASSWORD} | new
    response = logged_in("admin").post("/people", given, headers={"Referer": "/people"}, follow=True)
    assert cause in str(*response.context["messages"])
    assert Account.objects.count() == 1


def test_the_only_admin_stays_one():
    response = script("admin").send("patch", "accounts/script-admin", {"role": "none"})
    assert "only admin" in response.json()["detail"]


@pytest.mark.parametrize("password", ["", "long phrase " * 100], ids=["empty", "too long"])
def test_an_unfit_new_password_is_refused_and_the_old_one_stays(password):
    typed = {"current": PASSWORD, "password": password, "again": password}
    page = logged_in("viewer").post("/account/password", typed, follow=True).text
    assert 'class="notice error"' in page
    assert Account.objects.get().check_password(PASSWORD)


def test_a_new_password_needs_the_old_and_ends_other_sessions():
    here, elsewhere = logged_in("viewer"), Client()
    elsewhere.force_login(Account.objects.get())
    new = {"password": "another long phrase", "again": "another long phrase"}
    here.post("/account/password", new | {"current": "wrong"})
    assert elsewhere.get("/runs").status_code == 200
    here.post("/account/password", new | {"current": PASSWORD})
    assert (here.get("/runs").status_code, elsewhere.get("/runs").status_code) == (200, 302)
