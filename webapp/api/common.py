"""What the API's routers share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict

from connectors.errors import PermanentError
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


def refusing_unknown_parameters(operation: Callable[..., T]) -> Callable[..., T]:
    """Ninja ignores them, so a mistyped filter would get the answer to another question."""

    @wraps(operation)
    def checked(request: HttpRequest, **arguments: object) -> T:
        known = {
            parameter
            for name, value in arguments.items()
            for parameter in (type(value).model_fields if isinstance(value, BaseModel) else [name])
        }
        if unknown := request.GET.keys() - known:
            choices = ", ".join(sorted(known)) or "none"
            raise PermanentError(f"There is no parameter {min(unknown)!r:.60}; this address takes {choices}.")
        return operation(request, **arguments)

    return checked


class Row(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Listed(Row, Generic[T]):
    items: list[T]
    next: str | None = None
    """The address of the next page."""
