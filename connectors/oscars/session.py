"""Calls OSCARS with a Keycloak token, and turns what goes wrong on the way into our errors."""

from typing import Any

import httpx

from connectors.errors import NeedsPersonError, TransientError
from connectors.oscars.config import Account

_OUT_OF_SERVICE = (408, 429, 502, 503, 504)


class Session:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._token = ""
        # A proxy named in the environment is for the outside world, which plain HTTP never reaches.
        self._client = httpx.Client(timeout=account.timeout_s, trust_env=account.url.startswith("https:"))

    def close(self) -> None:
        self._client.close()

    def call(
        self, method: str, path: str, headers: dict[str, str] | None = None, **body: Any
    ) -> httpx.Response:
        """OSCARS's own answer, which may be a refusal."""
        url = self._account.url.rstrip("/") + path
        if not path.startswith("/protected/"):
            return self._send(method, url, headers=headers, **body)
        for is_fresh in (not self._token, True):
            if is_fresh:
                self._token = self._new_token()
            headers = (headers or {}) | {"Authorization": f"Bearer {self._token}"}
            reply = self._send(method, url, headers=headers, **body)
            if reply.status_code not in (401, 403):
                return reply
        raise NeedsPersonError(
            f"OSCARS does not let the client {self._account.client_id} book circuits",
            "Ask ESnet to put it in a group of OSCARS's users.",
        )

    def _new_token(self) -> str:
        account = self._account
        form = {
            "grant_type": "client_credentials",
            "client_id": account.client_id,
            "client_secret": account.client_secret.read(),
        }
        reply = self._send("POST", account.token_url, data=form)
        if reply.is_client_error:
            raise NeedsPersonError(
                f"{account.token_url} refuses the client {account.client_id} ({reply.status_code})",
                "Check token_url, client_id and client_secret in the circuit's oscars table.",
            )
        return str(document(reply, "access_token")["access_token"])

    def _send(self, method: str, url: str, **parts: Any) -> httpx.Response:
        try:
            reply = self._client.request(method, url, **parts)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise TransientError(f"{url} does not answer: {error}") from error
        if reply.status_code in _OUT_OF_SERVICE:
            raise TransientError(f"{url} is out of service ({reply.status_code})")
        return reply


def document(reply: httpx.Response, *keys: str) -> dict[str, Any]:
    """The JSON object of a successful reply, which must have `keys`."""
    try:
        found = reply.json() if reply.is_success else None
    except ValueError:
        found = None
    if not isinstance(found, dict) or not found.keys() >= set(keys):
        raise TransientError(f"{reply.url} gave no usable answer ({reply.status_code})")
    return found
