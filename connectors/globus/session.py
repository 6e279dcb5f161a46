"""Calls the Transfer API as a service account, and turns its refusals into our errors."""

from collections.abc import Callable
from typing import Any

import globus_sdk
from globus_sdk.transport import RequestsTransport, RetryConfig

from connectors.errors import IntershotError, NeedsPersonError
from connectors.globus.account import Account
from connectors.globus.errors import PathMissingError, PathTakenError, UnansweredError

_TIMEOUT_S = 30
_RETRIES = 2


class Session:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._scopes = {str(globus_sdk.TransferClient.scopes.all)}
        self._transport = RequestsTransport(http_timeout=_TIMEOUT_S)
        self._client: globus_sdk.TransferClient | None = None

    def close(self) -> None:
        self._transport.close()

    def call(self, request: Callable[[globus_sdk.TransferClient], globus_sdk.GlobusHTTPResponse]) -> Any:
        """The document that answers `request`, which must be safe to repeat."""
        while True:
            try:
                self._client = self._client or self._log_in()
                return request(self._client).data
            except globus_sdk.NetworkError as error:
                raise UnansweredError(f"Globus cannot be reached: {error.underlying_exception}") from error
            except globus_sdk.GlobusAPIError as error:
                # A mapped collection names the scope that it wants, and a service account consents by asking.
                wanted = set(error.info.consent_required.required_scopes) - self._scopes
                fault = self._fault(error)
                if isinstance(fault, NeedsPersonError):
                    self._client = None  # The secret is read again, in case it has been replaced.
                if not wanted:
                    raise fault from error
                self._scopes |= wanted

    def _log_in(self) -> globus_sdk.TransferClient:
        auth = globus_sdk.ConfidentialAppAuthClient(
            self._account.client_id,
            self._account.client_secret.read(),
            base_url=self._account.auth_url,
            transport=self._transport,
            retry_config=RetryConfig(max_retries=_RETRIES),
        )
        return globus_sdk.TransferClient(
            authorizer=globus_sdk.ClientCredentialsAuthorizer(auth, sorted(self._scopes)),
            base_url=self._account.transfer_url,
            app_name="Intershot",
            transport=self._transport,
            retry_config=RetryConfig(max_retries=_RETRIES),
        )

    def _fault(self, error: globus_sdk.GlobusAPIError) -> IntershotError:
        code, status = error.code or "", error.http_status
        cause = f"Globus answered {status} {code}: {' '.join((error.message or error.text).split())[:400]}"
        identity = f"{self._account.client_id}@clients.auth.globus.org"
        if code == "ConsentRequired":
            scopes = " ".join(error.info.consent_required.required_scopes)
            remedy = f"Have {identity} granted the scope {scopes}, or use a guest collection shared with it."
            return NeedsPersonError(cause, remedy)
        if code in ("NotFound", "ClientError.NotFound"):
            return PathMissingError(cause)
        if code.endswith("Exists"):
            return PathTakenError(cause)
        if "PermissionDenied" in code or "LoginFailed" in code or status == 403:
            return NeedsPersonError(cause, f"Let {identity} read and write that folder of the collection.")
        if status >= 500 or status in (408, 409, 429):
            return UnansweredError(cause)
        if isinstance(error, globus_sdk.AuthAPIError) or status == 401:
            return NeedsPersonError(cause, "Check client_id, and make a new secret for it at app.globus.org.")
        return NeedsPersonError(cause, "Check the collections in the site's transfer table.")
