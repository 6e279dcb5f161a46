"""Who a token or a session stands for."""

from dataclasses import dataclass
from hashlib import sha256
from secrets import compare_digest

from django.utils import timezone

from intershot.facility.model import Facility
from intershot.local.web import demo_token_file
from webapp.access.roles import Role
from webapp.models import Account, Token


@dataclass(frozen=True)
class Caller:
    name: str
    """What the audit calls them."""
    role: Role
    account: Account | None = None


NOBODY = Caller("", Role.NONE)
DEMO = Caller("demo", Role.ADMIN)


def person(account: Account) -> Caller:
    return Caller(account.name, Role(account.role), account)


def digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def bearer(facility: Facility, secret: str) -> Caller:
    demo = demo_token_file(facility)
    if demo.exists() and compare_digest(secret.encode(), demo.read_bytes()):
        return DEMO
    tokens = Token.objects.select_related("owner").exclude(expires_at__lte=timezone.now())
    if not (token := tokens.filter(digest=digest(secret)).first()):
        return NOBODY
    if token.owner is None:
        return Caller(f"token {token.name}", Role(token.role))
    return Caller(token.owner.name, Role(min(token.role, token.owner.role)), token.owner)


def link_holder(facility: Facility, secret: str) -> Caller:
    """Links end up in histories and logs, so no API token works in one."""
    caller = bearer(facility, secret)
    return caller if caller is DEMO or caller.role == Role.WALL else NOBODY
