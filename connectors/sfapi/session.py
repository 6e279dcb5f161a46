"""Calls the API, and turns its refusals into our errors."""

import threading
import time
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from authlib.common.errors import AuthlibBaseError
from authlib.deprecate import AuthlibDeprecationWarning
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from connectors.errors import IntershotError, NeedsPersonError, TransientError
from connectors.sfapi.account import Account

# Authlib objects to the HTTP library that sfapi-client chooses, which no user of ours can change.
with warnings.catch_warnings(action="ignore", category=AuthlibDeprecationWarning):
    import sfapi_client

T = TypeVar("T")
_PAUSES_S = (0.25, 1)
_RENEW = (
    "Make a new client at iris.nersc.gov that may run commands from this machine's address, "
    "and put its id and key in the launcher's credentials."
)


class _Client(sfapi_client.Client):  # type: ignore[misc]
    """Without the SDK's own ten tries, which would hold a run at a dead site for minutes."""

    get = sfapi_client.Client.get.__wrapped__
    post = sfapi_client.Client.post.__wrapped__


class Session:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._lock = threading.Lock()
        self._credentials = ""
        self._machine: Any = None

    def connect(self) -> None:
        self.call(lambda _: None)

    def close(self) -> None:
        with self._lock:
            self._drop()

    def call(self, request: Callable[[Any], T]) -> T:
        """Make `request`, which must be safe to repeat, of the SDK's `Compute` for the machine."""
        pauses_s = list(_PAUSES_S)
        while True:
            try:
                return request(self._connected())
            except IntershotError:
                raise
            except Exception as error:  # The SDK lets out whatever HTTP, OAuth, JSON and pydantic raise.
                fault = _fault(error)
                if isinstance(fault, NeedsPersonError):
                    self.close()  # So that the next try asks for a new token.
                if not pauses_s or (isinstance(fault, NeedsPersonError) and _status(error) != 401):
                    raise fault from error
                time.sleep(pauses_s.pop(0))

    def outage(self) -> str | None:
        status = self.call(lambda machine: machine.client.resources.status(machine.name))
        if status.status != "unavailable":
            return None
        notes = "; ".join(filter(None, [status.description, *(status.notes or ())]))
        return f"NERSC says that {status.name} is unavailable: {notes}"

    def planned_outages(self) -> list[tuple[datetime, datetime | None, str]]:
        """The start, end and description of each."""
        return [
            (_aware(outage.start_at), outage.end_at and _aware(outage.end_at), outage.description or "")
            for outage in self.call(lambda machine: machine.planned_outages())
            if outage.start_at and outage.status not in ("Cancelled", "Completed")
        ]

    def credentials_expire(self) -> datetime | None:
        def expiry(machine: Any) -> datetime | None:
            ours = _parts(self._credentials)[0]
            times = [
                client.expiresAt for client in machine.client.user().clients() if client.clientId == ours
            ]
            return _aware(datetime.fromisoformat(times[0])) if times else None

        return self.call(expiry)

    def _connected(self) -> Any:
        credentials = self._account.credentials.read()
        with self._lock:
            if self._machine is None or credentials != self._credentials:
                self._drop()
                api_url, token_url = self._account.api_url.rstrip("/"), self._account.token_url
                client = _Client(*_parts(credentials), api_base_url=api_url, token_url=token_url)
                try:
                    self._machine = client.compute(self._account.machine)
                except BaseException:
                    client.close()
                    raise
                self._credentials = credentials
            return self._machine

    def _drop(self) -> None:
        if self._machine is not None:
            self._machine.client.close()
        self._machine = None


def _parts(credentials: str) -> tuple[str, str]:
    client_id, begin, rest = credentials.lstrip("\ufeff").partition("-----BEGIN")
    try:
        [client_id] = client_id.split()
        load_pem_private_key((begin + rest).encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError):
        raise NeedsPersonError(
            "The Superfacility API's credentials cannot be read",
            "Put the client's id on their first line, and its private key, as PEM, after it.",
        ) from None
    return client_id, begin + rest


def _aware(moment: datetime) -> datetime:
    """A time without a zone may be NERSC's own. Taken as UTC, it is at worst some hours early."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _fault(error: Exception) -> IntershotError:
    response = getattr(error, "response", None)
    detail = f"{response.status_code} {response.text}" if response is not None else str(error) or repr(error)
    detail = " ".join(detail.split())[:300]
    refused = isinstance(error, AuthlibBaseError) and error.error not in (
        "server_error",
        "temporarily_unavailable",
    )
    if refused or _status(error) in (401, 403):
        return NeedsPersonError(f"NERSC refused the Superfacility API client: {detail}", _RENEW)
    return TransientError(f"NERSC's Superfacility API failed: {detail}")
