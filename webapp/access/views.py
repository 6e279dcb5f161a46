"""One's own account and tokens, everyone's accounts, and the audit."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from pydantic import BaseModel

from connectors.errors import PermanentError
from intershot.ledger.models import Audit
from webapp.access import accounts, tokens
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.inputs import read
from webapp.models import Account
from webapp.paging import Window, page_of
from webapp.request import Request

_PEOPLES_ROLES = [role for role in Role if role >= Role.VIEWER]


class _NewPassword(BaseModel):
    password: accounts.Password


@needs(Role.VIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
def account(request: Request) -> HttpResponse:
    """A post makes a token. Its secret is in this answer alone, never in a session or a cookie."""
    caller, made = request.caller, {}
    if request.method == "POST":
        token, secret = tokens.make_token(read(tokens.NewToken, request.POST), caller)
        shown = tokens.wall_link(request.facility, secret) if token.role == Role.WALL else secret
        made = {"made": token, "secret": shown}
    roles = [role.label for role in _PEOPLES_ROLES if role <= caller.role]
    return render(
        request, "access/account.html", {"tokens": tokens.tokens_of(caller), "roles": roles, **made}
    )


@needs(Role.VIEWER)
@require_POST
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    messages.success(request, f"Revoked the token {tokens.revoke_token(token_id, request.caller).name}.")
    return redirect("account")


@needs(Role.VIEWER)
@require_POST
def change_password(request: Request) -> HttpResponse:
    own = request.caller.account
    if own is None or not own.check_password(request.POST.get("current", "")):
        raise PermanentError("The current password is wrong.")
    if request.POST.get("password", "") != request.POST.get("again"):
        raise PermanentError("The two new passwords differ.")
    change = accounts.AccountChange(password=read(_NewPassword, request.POST).password)
    update_session_auth_hash(request, accounts.change_account(own.name, change, own.name))
    messages.success(request, "Your password is changed, and your other sessions have ended.")
    return redirect("account")


@needs(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def people(request: Request) -> HttpResponse:
    if request.method == "POST":
        added = accounts.add_account(read(accounts.NewAccount, request.POST), request.caller.name)
        messages.success(request, f"Added {added.name}.")
        return redirect("people")
    context = {"accounts": Account.objects.order_by("name"), "roles": [r.label for r in _PEOPLES_ROLES]}
    return render(request, "access/people.html", context)


@needs(Role.ADMIN)
@require_POST
def change_account(request: Request, name: str) -> HttpResponse:
    changed = accounts.change_account(name, read(accounts.AccountChange, request.POST), request.caller.name)
    messages.success(request, f"Saved {changed.name}.")
    return redirect("people")


class AuditQuery(Window):
    who: str | None = None

    def entries(self) -> QuerySet[Audit]:
        return Audit.objects.filter(who=self.who) if self.who else Audit.objects.all()


@needs(Role.OPERATOR)
@require_safe
def audit(request: Request) -> HttpResponse:
    query = read(AuditQuery, request.GET)
    context = {"page": page_of(request, query.entries(), query), "query": query}
    return render(request, "access/audit.html", context)
