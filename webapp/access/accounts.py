"""Changes to accounts. The pages, the API and the command line come through here, and are audited."""

from typing import Annotated, Literal

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.http import Http404
from pydantic import Field, StringConstraints

from connectors.errors import PermanentError
from intershot.facility.services import RoleName
from intershot.ledger.models import Audit
from intershot.ledger.sync import locked
from webapp.access.roles import Role
from webapp.inputs import Body
from webapp.models import Account

NAME_CHARACTERS = "a-z0-9._@+-"
AccountName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}$"),
]
Password = Annotated[str, Field(max_length=1000)]


class NewAccount(Body):
    name: AccountName
    role: RoleName
    password: Password


class AccountChange(Body):
    role: RoleName | Literal["none"] | None = Field(default=None, description="`none` shuts the person out.")
    password: Password | None = None


def find_account(name: str) -> Account:
    if account := Account.objects.filter(name=name.lower()).first():
        return account
    raise Http404(f"There is no account {name}.")


def add_account(new: NewAccount, by: str) -> Account:
    account = Account(name=new.name, role=Role.named(new.role))
    _set_password(account, new.password)
    with locked("accounts"):
        if Account.objects.filter(name=new.name).exists():
            raise PermanentError(f"There is already an account {new.name}.")
        account.save()
    Audit.objects.create(who=by, action="add account", subject=f"{new.name} as {new.role}")
    return account


def change_account(name: str, change: AccountChange, by: str) -> Account:
    with locked("accounts"):
        account, done = find_account(name), {}
        if change.password is not None:
            _set_password(account, change.password)
            done["set password"] = account.name
        if change.role and (role := Role.named(change.role)) != account.role:
            if account.role == Role.ADMIN and Account.objects.filter(role=Role.ADMIN).count() == 1:
                raise PermanentError(f"{account.name} is the only admin; make another first.")
            done["set role"] = f"{account.name}: {Role(account.role).label} → {role.label}"
            account.role = role
        account.save(update_fields=["role", "password"])
    for action, subject in done.items():
        Audit.objects.create(who=by, action=action, subject=subject)
    return account


def _set_password(account: Account, password: str) -> None:
    if account.openid:
        raise PermanentError(f"{account.name} logs in by single sign-on, and has no password here.")
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise PermanentError(" ".join(error.messages)) from None
    account.set_password(password)
