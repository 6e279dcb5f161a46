"""Makes and revokes tokens."""

import secrets
from datetime import timedelta
from typing import Literal

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from pydantic import Field

from intershot.facility.model import Facility
from intershot.facility.services import RoleName
from intershot.ledger.models import Audit
from webapp.access.callers import Caller, digest
from webapp.access.roles import Role
from webapp.inputs import Body, Label
from webapp.models import Token


class NewToken(Body):
    name: Label
    role: RoleName | Literal["wall"] = "viewer"
    days: int | None = Field(
        default=None, ge=1, le=3660, description="How long it lasts; by default for good."
    )


def tokens_of(caller: Caller) -> QuerySet[Token]:
    """Those that the caller may see and revoke."""
    tokens = Token.objects.select_related("owner").order_by("-id")
    if caller.role == Role.ADMIN:
        return tokens
    return tokens.filter(owner=caller.account) if caller.account else tokens.none()


def make_token(new: NewToken, caller: Caller) -> tuple[Token, str]:
    """The token and its secret, which is shown this once."""
    role = Role.named(new.role)
    owner = None if role == Role.WALL else caller.account
    if caller.role < (role if owner else Role.ADMIN):
        raise PermissionDenied(f"{caller.name} may not make a token with the role {role.label}.")
    secret = f"ist_{secrets.token_hex(20)}"
    expires_at = timezone.now() + timedelta(days=new.days) if new.days else None
    token = Token.objects.create(
        name=new.name, digest=digest(secret), role=role, owner=owner, expires_at=expires_at
    )
    Audit.objects.create(who=caller.name, action="make token", subject=f"{new.name} as {role.label}")
    return token, secret


def revoke_token(token_id: int, caller: Caller) -> Token:
    if not (token := tokens_of(caller).filter(id=token_id).first()):
        raise Http404(f"{caller.name} has no token {token_id}.")
    token.delete()
    Audit.objects.create(who=caller.name, action="revoke token", subject=token.name)
    return token


def wall_link(facility: Facility, secret: str) -> str:
    return f"{facility.web.base_url}/?token={secret}"
