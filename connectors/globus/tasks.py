"""Submits Globus tasks and waits for them. The SDK's own wait polls every 10 s, and counts FAILED as done."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from globus_sdk import DeleteData, TransferData

from connectors.errors import IntershotError, NeedsPersonError, TransientError
from connectors.globus.account import Account
from connectors.globus.errors import UnansweredError
from connectors.globus.session import Session

Place = tuple[UUID, str]
"""A collection and a path in it."""

_FASTEST_POLL_S = 0.1
_SLOWEST_POLL_S = 5
_HEALTHY = (None, "OK", "Queued")
_REMEDIES = {
    "AUTH": "Renew the service account's access to both collections.",
    "FILE_NOT_FOUND": "Check that each collection's root is right, and that the local one shows `staging`.",
    "GC_NOT_CONNECTED": "Start Globus Connect Personal.",
    "PAUSED_BY_ADMIN": "Ask the collection's administrator to lift the pause.",
    "PERMISSION_DENIED": "Let the service account read and write the site's folder and `staging`.",
    "QUOTA_EXCEEDED": "Free space or quota under the site's folder and in `staging`.",
    "VERIFY_CHECKSUM": "Tell the collections' administrators that files arrive damaged.",
}
_OTHER_REMEDY = "Check that both collections are up; the task's events are at app.globus.org/activity."


class Tasks:
    def __init__(self, session: Session, account: Account) -> None:
        self._session = session
        self._account = account

    def submission_id(self) -> str:
        return str(self._session.call(lambda client: client.get_submission_id())["value"])

    def copy(self, submission_id: str, label: str, source: Place, target: Place, md5: str = "") -> str:
        """Submit the transfer of one file, and give the task's id. One submission id never makes two."""
        data = TransferData(
            source[0],
            target[0],
            verify_checksum=True,
            encrypt_data=True,
            fail_on_quota_errors=True,
            **self._options(submission_id, label),
        )
        checksum: dict[str, Any] = {"external_checksum": md5, "checksum_algorithm": "MD5"} if md5 else {}
        data.add_item(source[1], target[1], **checksum)
        return str(self._session.call(lambda client: client.submit_transfer(data))["task_id"])

    def delete(self, label: str, folder: Place) -> str:
        options = self._options(self.submission_id(), label)
        data = DeleteData(folder[0], recursive=True, ignore_missing=True, interpret_globs=False, **options)
        data.add_item(folder[1])
        return str(self._session.call(lambda client: client.submit_delete(data))["task_id"])

    def _options(self, submission_id: str, label: str) -> dict[str, Any]:
        # Globus's deadline only ends a task whose submitter has died. Its default is a day.
        deadline = datetime.now(UTC) + timedelta(seconds=self._account.deadline_s + 60)
        quiet = {f"notify_on_{event}": False for event in ("succeeded", "failed", "inactive")}
        return {
            "submission_id": submission_id,
            "label": label,
            "deadline": f"{deadline:%F %T}+00:00",
            **quiet,
        }

    def wait(self, task_id: str) -> None:
        """Return once the task has succeeded. One that we give up on is cancelled: only three run at once."""
        try:
            self._watch(task_id)
        except UnansweredError:
            raise
        except BaseException:
            self.cancel(task_id)
            raise

    def cancel(self, task_id: str) -> None:
        """Should this fail, the task's deadline ends it."""
        with suppress(IntershotError):
            self._session.call(lambda client: client.cancel_task(task_id))

    def _watch(self, task_id: str) -> None:
        began = healthy_at = time.monotonic()
        while True:
            task = self._session.call(lambda client: client.get_task(task_id))
            if task["status"] == "SUCCEEDED":
                return
            if task["status"] != "ACTIVE":
                raise _stopped(task)
            now = time.monotonic()
            condition = "PAUSED_BY_ADMIN" if task["is_paused"] else task["nice_status"]
            if condition in _HEALTHY:
                healthy_at = now
            elif now - healthy_at > self._account.stall_s:
                cause = f"The Globus task {task_id} has stalled: {condition}"
                raise NeedsPersonError(cause, _REMEDIES.get(condition, _OTHER_REMEDY))
            if now - began > self._account.deadline_s:
                raise TransientError(
                    f"The Globus task {task_id} was still {condition or 'ACTIVE'} after "
                    f"{self._account.deadline_s:g} s, the transfer method's deadline_s"
                )
            time.sleep(min(max(_FASTEST_POLL_S, (now - began) / 10), _SLOWEST_POLL_S))


def _stopped(task: dict[str, Any]) -> IntershotError:
    name = f"The Globus task {task['task_id']}"
    if task["status"] == "INACTIVE":
        return NeedsPersonError(f"{name} is INACTIVE: a credential has expired", _REMEDIES["AUTH"])
    fatal = task["fatal_error"] or {"code": "EXPIRED", "description": "its deadline passed"}
    cause = f"{name} FAILED with {fatal['code']}: {fatal['description']}"
    if fatal["code"] in ("CANCELED", "EXPIRED"):
        return TransientError(cause)
    return NeedsPersonError(cause, _REMEDIES.get(fatal["code"], _OTHER_REMEDY))
