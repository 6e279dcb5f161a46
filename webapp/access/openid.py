"""Logging in through the facility's OpenID Connect provider, by the code flow with PKCE."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any

from authlib.integrations.django_client import OAuth
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_safe

from intershot.facility.services import OpenId
from intershot.ledger.models import Audit
from intershot.ledger.sync import locked
from webapp.access.accounts import NAME_CHARACTERS
from webapp.access.gate import needs
from webapp.access.login import admit
from webapp.access.roles import Role
from webapp.models import Account
from webapp.request import Request

log = logging.getLogger(__name__)


@needs(Role.NONE)
@require_safe
def start(request: Request) -> HttpResponse:
    provider = _provider(request)
    request.session["wanted"] = request.GET.get("next", "")
    with _talking_to(provider) as client:
        response: HttpResponse = client.authorize_redirect(
            request, request.facility.web.base_url + reverse("openid-done")
        )
    return response


@needs(Role.NONE)
@require_safe
def done(request: Request) -> HttpResponse:
    provider = _provider(request)
    with _talking_to(provider) as client:
        required = {
            "iss": {"essential": True, "values": [provider.issuer.rstrip("/") + end for end in ("", "/")]},
            "aud": {"essential": True, "values": [provider.client_id]},
        }
        claims = client.authorize_access_token(request, claims_options=required)["userinfo"]
    return admit(request, _account_for(provider, claims), request.session.pop("wanted", ""))


def _provider(request: Request) -> OpenId:
    if provider := request.facility.web.openid:
        return provider
    raise Http404("This facility has no single sign-on.")


@contextmanager
def _talking_to(provider: OpenId) -> Iterator[Any]:
    client = OAuth().register(
        "facility",
        client_id=provider.client_id,
        client_secret=provider.client_secret.read(),
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(["openid", *provider.scopes]),
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )
    try:
        yield client
    except Exception as error:  # Authlib, its JOSE library and its HTTP client share no root error.
        log.warning("single sign-on failed: %r", error)
        raise PermissionDenied(f"Logging in through {provider.label} failed: {error}") from error


def _account_for(provider: OpenId, claims: Mapping[str, Any]) -> Account:
    """People are known by their subject alone: a name or an address never leads to another's account."""
    identity = f"{claims['iss']} {claims['sub']}"
    with locked("accounts"):
        account = Account.objects.filter(openid=identity).first()
        if account is None:
            account = Account(name=_free_name(claims), openid=identity)
            account.set_unusable_password()
        if provider.roles and (role := _role(provider, claims)) != account.role:
            subject = f"{account.name}: {Role(account.role).label} → {role.label}"
            Audit.objects.create(who=provider.label, action="set role", subject=subject)
            account.role = role
        account.save()
    return account


def _role(provider: OpenId, claims: Mapping[str, Any]) -> Role:
    claim = claims.get(provider.groups_claim)
    groups = claim if isinstance(claim, list) else [claim]
    return max(
        (Role.named(role) for group, role in provider.roles.items() if group in groups), default=Role.NONE
    )


def _free_name(claims: Mapping[str, Any]) -> str:
    wish = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    stem = re.sub(f"[^{NAME_CHARACTERS}]", "_", wish.lower())[:100]
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not Account.objects.filter(name=name).exists())
