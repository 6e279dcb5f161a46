"""The life of a connection, as OSCARS calls a booked circuit. Times are epoch seconds.

It follows the server's source (esnet/oscars, `net.es.oscars.web.rest`), which its `docs/API.md` does not.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal, Self

import httpx

from connectors.errors import PermanentError, TransientError
from connectors.oscars.config import Account, Path
from connectors.oscars.session import Session, document

TERM_S = 20 * 60
"""How far ahead to book or extend. OSCARS takes no less than 15 minutes from a start 30 s ahead."""

State = Literal["held", "building", "up", "failed", "ended"]
_ID = re.compile(r"[A-Za-z][\w-]{3,11}")


class RefusedError(PermanentError):
    """OSCARS will not give what was asked for."""


@dataclass(frozen=True)
class Info:
    state: State
    description: str


class Oscars:
    def __init__(self, account: Account) -> None:
        self._projects = account.projects
        self._session = Session(account)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def new_id(self) -> str:
        """An id that no connection has now. It reserves nothing."""
        reply = self._session.call("GET", "/protected/conn/generateId")
        if not reply.is_success or not _ID.fullmatch(reply.text):
            raise TransientError(f"{reply.url} gave no connection id ({reply.status_code})")
        return reply.text

    def hops(self, path: Path, begin: int, end: int) -> list[str]:
        """A way through ESnet that has the bandwidth free. Within one router there are no hops."""
        if path.near.device == path.far.device:
            return []
        asked = {
            "interval": {"beginning": begin, "ending": end},
            "a": path.near.device,
            "z": path.far.device,
            "azBw": path.rate_mbps,
            "zaBw": path.rate_mbps,
            "include": [],
            "exclude": [],
        }
        between = f"{path.rate_mbps} Mb/s from {path.near.device} to {path.far.device}"
        reply = self._session.call("POST", "/api/pce/paths", json=asked)
        fits = _granted(reply, f"look for {between}").get("fits")
        if not fits or not fits.get("azEro"):
            raise RefusedError(f"OSCARS has no path with {between}")
        return [hop["urn"] for hop in fits["azEro"]]

    def hold(self, connection_id: str, description: str, path: Path, begin: int, end: int) -> None:
        """Set the circuit aside for 15 minutes. Holding the same id again replaces the hold."""
        ends, rate = (path.near, path.far), path.rate_mbps
        pipe = {"a": path.near.device, "z": path.far.device, "azMbps": rate, "zaMbps": rate, "protect": False}
        hops = self.hops(path, begin, end)
        asked = {
            "connectionId": connection_id,
            "begin": begin,
            "end": end,
            "mode": "AUTOMATIC",
            "connection_mtu": path.mtu,
            "description": description,
            "junctions": [{"device": device} for device in dict.fromkeys(each.device for each in ends)],
            "fixtures": [
                {"junction": at.device, "port": at.port, "vlan": at.vlan, "inMbps": rate, "outMbps": rate}
                for at in ends
            ],
            "pipes": [pipe | {"ero": hops}] if hops else [],
        } | ({"projectIds": self._projects} if self._projects else {})
        doing = f"hold {rate} Mb/s between " + " and ".join(f"{at.port} VLAN {at.vlan}" for at in ends)
        validity = _granted(self._session.call("POST", "/protected/hold", json=asked), doing).get("validity")
        if validity and not validity["valid"]:
            raise RefusedError(f"OSCARS refused to {doing}: {validity['message']}")

    def commit(self, connection_id: str) -> None:
        """Turn a hold into a reservation. It cannot be repeated: after a lost answer, see `info`."""
        _granted(self._post_id("commit", connection_id), f"commit {connection_id}")

    def info(self, connection_id: str) -> Info | None:
        """None for an id that is unknown, as it is again once released before its start."""
        reply = self._session.call("GET", f"/api/conn/info/{connection_id}")
        if reply.status_code == 404:
            return None
        found = document(reply, "phase", "state", "description")
        return Info(_state(found), found["description"])

    def extend(self, connection_id: str, end: int) -> None:
        """Only a circuit that is up can be extended."""
        asked = {"connectionId": connection_id, "type": "END", "timestamp": end}
        reply = self._session.call("POST", "/protected/modify/schedule", json=asked)
        answer = _granted(reply, f"extend {connection_id}")
        if not answer.get("success"):
            raise RefusedError(f"OSCARS refused to extend {connection_id}: {answer.get('explanation')}")
        # It reports success even if the new end clashes with another booking, but then leaves this copy.
        if answer["connection"]["archived"]["schedule"]["ending"] < end:
            raise RefusedError(f"OSCARS cannot extend {connection_id}: another booking follows it")

    def release(self, connection_id: str) -> None:
        """End a hold or a reservation, whoever made it. It is safe to repeat."""
        reply = self._post_id("release", connection_id)
        if reply.status_code not in (400, 404):  # Archived already, or deleted.
            document(reply, "what")

    def _post_id(self, verb: str, connection_id: str) -> httpx.Response:
        plain = {"Content-Type": "text/plain"}
        return self._session.call("POST", f"/protected/conn/{verb}", plain, content=connection_id)


def _granted(reply: httpx.Response, doing: str) -> dict[str, Any]:
    """Most refusals are exceptions without a handler, so they come as 500, often with no reason."""
    if not reply.is_error:
        return document(reply)
    try:
        reason = reply.json()["message"]
    except (ValueError, KeyError, TypeError):
        reason = None
    raise RefusedError(f"OSCARS refused to {doing}: {reason or f'status {reply.status_code}'}")


def _state(connection: dict[str, Any]) -> State:
    state, deployment = connection["state"], connection.get("deploymentState") or ""
    if connection["phase"] == "HELD":
        return "held"
    if connection["phase"] == "ARCHIVED" or state == "FINISHED":
        return "ended"
    if state == "FAILED" or deployment.endswith("_FAILED"):
        return "failed"
    return "up" if (state, deployment) == ("ACTIVE", "DEPLOYED") else "building"
