"""Finds out who is asking, and turns away those whose role falls short. An unmarked view is for admins."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse

from intershot.ledger.sync import LEDGER_DOWN
from webapp.access.callers import NOBODY, Caller, bearer, link_holder, person
from webapp.access.roles import Role
from webapp.errors import ledger_down, refusal
from webapp.middleware import Middleware
from webapp.models import Account
from webapp.request import API, Request, wants_json

View = TypeVar("View", bound=Callable[..., Any])
_LINK_COOKIE_S = 400 * 86400  # The longest that browsers keep a cookie.


def needs(role: Role) -> Callable[[View], View]:
    """Marks a page with the least role that may use it. `Role.NONE` is for anyone."""

    def mark(view: View) -> View:
        vars(view)["role"] = role
        return view

    return mark


def link_cookie() -> str:
    return f"{settings.SESSION_COOKIE_NAME}_link"


def shortfall(caller: Caller, role: Role) -> str:
    held = "no role yet" if caller.role == Role.NONE else f"the role {caller.role.label}"
    needed = max(role, Role.VIEWER).label
    return f"This needs the role {needed}, and {caller.name} has {held}. An admin can change that."


def _turn_away(request: Request, role: Role) -> HttpResponse | None:
    caller = request.caller
    if caller.role >= role:
        return None
    if caller is not NOBODY:
        return refusal(request, 403, shortfall(caller, role))
    if not wants_json(request):
        return redirect_to_login(request.path if request.method == "GET" else "/")
    response = refusal(request, 401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
    response["WWW-Authenticate"] = "Bearer"
    return response


class Gate(Middleware):
    def __call__(self, request: Request) -> HttpResponse:
        try:
            linked = _follow_link(request)
            request.caller = linked or _identify(request)
        except LEDGER_DOWN:
            return ledger_down(request)
        response = self.get_response(request)
        if linked:
            secure = settings.SESSION_COOKIE_SECURE
            response.set_cookie(
                link_cookie(),
                request.GET["token"],
                _LINK_COOKIE_S,
                secure=secure,
                httponly=True,
                samesite="Lax",
            )
        return response

    def process_view(self, request: Request, view: object, *_: object) -> HttpResponse | None:
        # An operation of the API names its own role, if that is more than a viewer's.
        least = Role.VIEWER if request.path_info.startswith(API) else getattr(view, "role", Role.ADMIN)
        return _turn_away(request, least)


def _follow_link(request: Request) -> Caller | None:
    if request.method not in ("GET", "HEAD") or "token" not in request.GET:
        return None
    if (caller := link_holder(request.facility, request.GET["token"])) is NOBODY:
        return None
    logout(request)  # Whoever set up the wall screen must not stay logged in on it.
    return caller


def _identify(request: Request) -> Caller:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return bearer(request.facility, secret.strip())
    if request.path_info.startswith(API) and request.method not in ("GET", "HEAD"):
        return NOBODY  # The API has no CSRF check, so cookies may only read it.
    if isinstance(request.user, Account):
        return person(request.user)
    if secret := request.COOKIES.get(link_cookie(), ""):
        return link_holder(request.facility, secret)
    return NOBODY
