"""What the API's routers share."""

from typing import Any, Generic, TypeVar

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict

from webapp.access.callers import Caller
from webapp.access.gate import shortfall
from webapp.access.roles import Role

T = TypeVar("T")


class Token(HttpBearer):
    """An operation's `auth`: the least role that it needs. The gate has already found who is asking."""

    def __init__(self, role: Role) -> None:
        super().__init__()
        self.role = role

    def __call__(self, request: HttpRequest) -> Caller:
        return self.authenticate(request, "")

    def authenticate(self, request: Any, token: str) -> Caller:
        caller: Caller = request.caller
        if caller.role < self.role:
            raise PermissionDenied(shortfall(caller, self.role))
        return caller


VIEWER, PHYSICIST, OPERATOR, ADMIN = (Token(role) for role in Role if role >= Role.VIEWER)


class Row(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Listed(Row, Generic[T]):
    items: list[T]
    next: str | None = None
    """The address of the next page."""
