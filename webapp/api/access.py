"""Accounts and tokens."""

from datetime import datetime
from typing import Annotated

from ninja import Query, Router, Status
from pydantic import BeforeValidator

from webapp.access import accounts, tokens
from webapp.access.roles import Role
from webapp.api.common import ADMIN, PHYSICIST, Listed, Row
from webapp.models import Account
from webapp.paging import Window, page_of
from webapp.request import Request

router = Router(tags=["access"])
RoleLabel = Annotated[str, BeforeValidator(lambda role: role if isinstance(role, str) else Role(role).label)]


class AccountOut(Row):
    name: str
    role: RoleLabel
    openid: str | None
    last_login: datetime | None


class TokenOut(Row):
    id: int
    name: str
    role: RoleLabel
    created_at: datetime
    expires_at: datetime | None


class MadeToken(TokenOut):
    token: str
    """Shown this once."""


@router.get("/accounts", response=Listed[AccountOut], auth=ADMIN)
def list_accounts(request: Request, window: Query[Window]) -> object:
    return page_of(request, Account.objects.all(), window)


@router.post("/accounts", response={201: AccountOut}, auth=ADMIN)
def add_account(request: Request, new: accounts.NewAccount) -> Status[Account]:
    return Status(201, accounts.add_account(new, request.caller.name))


@router.patch("/accounts/{name}", response=AccountOut, auth=ADMIN)
def change_account(request: Request, name: str, change: accounts.AccountChange) -> Account:
    return accounts.change_account(name, change, request.caller.name)


@router.get("/tokens", response=Listed[TokenOut])
def list_tokens(request: Request, window: Query[Window]) -> object:
    """One's own; for an admin, everyone's."""
    return page_of(request, tokens.tokens_of(request.caller), window)


@router.post("/tokens", response={201: MadeToken}, auth=ADMIN)
def make_token(request: Request, new: tokens.NewToken) -> Status[object]:
    """Others make theirs on their account's page, so that a leaked token cannot make its own successor."""
    token, secret = tokens.make_token(new, request.caller)
    return Status(201, {**vars(token), "token": secret})


@router.delete("/tokens/{int:token_id}", response={204: None}, auth=PHYSICIST)
def revoke_token(request: Request, token_id: int) -> Status[None]:
    """A viewer's token changes nothing, so viewers revoke theirs on their account's page."""
    tokens.revoke_token(token_id, request.caller)
    return Status(204, None)
