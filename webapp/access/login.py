"""Logging in with a password, and out."""

from django.contrib import auth
from django.core.cache import cache
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from intershot.ledger.models import Audit
from webapp.access.callers import digest
from webapp.access.gate import link_cookie, needs
from webapp.access.roles import Role
from webapp.models import Account
from webapp.request import Request

TRIES_A_NAME, TRIES_AN_ADDRESS, LOCKOUT_MINUTES = 10, 100, 15


@needs(Role.NONE)
@require_http_methods(["GET", "HEAD", "POST"])
def login(request: Request) -> HttpResponse:
    name, wanted = request.POST.get("name", "").strip().lower(), request.GET.get("next", "")
    fault, status = "", 200
    if request.method == "POST":
        # Counted by address too, so that nobody can lock a colleague out from elsewhere.
        address = request.META["REMOTE_ADDR"]
        limits = {f"tries-{address}-{digest(name)}": TRIES_A_NAME, f"tries-{address}": TRIES_AN_ADDRESS}
        if any(_count(key) > limit for key, limit in limits.items()):
            fault, status = f"Too many wrong passwords. Try again in {LOCKOUT_MINUTES} minutes.", 429
        elif account := auth.authenticate(request, name=name, password=request.POST.get("password", "")):
            assert isinstance(account, Account)
            for key in limits:
                _count(key, -1)
            return admit(request, account, wanted)
        else:
            fault, status = "The name or the password is wrong.", 400
    context = {"name": name, "fault": fault, "next": wanted, "has_accounts": Account.objects.exists()}
    return render(request, "access/login.html", context, status=status)


def _count(key: str, step: int = 1) -> int:
    cache.add(key, 0, 60 * LOCKOUT_MINUTES)
    return cache.incr(key, step)


def admit(request: Request, account: Account, wanted: str) -> HttpResponse:
    auth.login(request, account)
    Audit.objects.create(who=account.name, action="log in", subject=f"from {request.META['REMOTE_ADDR']}")
    response = HttpResponseRedirect(wanted if url_has_allowed_host_and_scheme(wanted, None) else "/")
    response.delete_cookie(link_cookie())
    return response


@needs(Role.NONE)
@require_POST
def logout(request: Request) -> HttpResponse:
    auth.logout(request)
    response = redirect("login")
    response.delete_cookie(link_cookie())
    return response
