"""Django's test client, as each kind of caller."""

from django.test import Client

from intershot.ledger.health import report
from webapp.access.callers import DEMO, person
from webapp.access.roles import Role
from webapp.access.tokens import NewToken, make_token
from webapp.models import Account

PASSWORD = "a long enough phrase"


def account(role, name=None):
    found, _ = Account.objects.get_or_create(name=name or role, role=Role.named(role))
    found.set_password(PASSWORD)
    found.save()
    return found


def logged_in(role, name=None):
    client = Client()
    client.force_login(account(role, name))
    return client


def secret_for(role, **more):
    owner = DEMO if role == "wall" else person(account(role, f"script-{role}"))
    return make_token(NewToken(name="test", role=role, **more), owner)[1]


class Script(Client):
    """Sends a token, and JSON."""

    def __init__(self, secret):
        super().__init__(headers={"Authorization": f"Bearer {secret}"}, enforce_csrf_checks=True)

    def send(self, method, path, body=None):
        return getattr(self, method)(f"/api/v1/{path}", body or {}, content_type="application/json")

    def read(self, path):
        response = self.get(f"/api/v1/{path}")
        assert response.status_code == 200, response.content
        return response.json()


def script(role):
    return Script(secret_for(role))


def all_well():
    for part in ("listener", "dispatcher"):
        report(part)
