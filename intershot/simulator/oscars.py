"""A stateful double of OSCARS 1.2 and its Keycloak, with the rules and the quirks of OSCARS's source."""

import secrets
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from intershot.simulator.json_server import JsonServer, RefusalError, Request

_CLIENT = "intershot"
_SHORTEST_S, _HELD_S, _TOKEN_S = 900, 900, 300
_PORT_MBPS = 100_000


@dataclass
class Booking:
    asked: dict[str, Any]
    begin: float
    end: float
    held_until: float
    phase: str = "HELD"
    broken: bool = False

    @property
    def vlans(self) -> set[tuple[str, int]]:
        return {(fixture["port"], fixture["vlan"]) for fixture in self.asked["fixtures"]}


class OscarsDouble(JsonServer):
    """A circuit starts `lead_s` after it is asked for; the real one takes 30 s."""

    def __init__(self, folder: Path, lead_s: float = 30) -> None:
        self.lead_s = lead_s
        self.refusing = False
        """While set, there is no bandwidth for a new circuit or a longer one."""
        self.bookings: dict[str, Booking] = {}
        self._skipped_s = 0.0
        self._tokens: dict[str, float] = {}
        self._secret = secrets.token_hex(16)
        self._lock = threading.RLock()
        super().__init__(
            {
                "POST /token": self._token,
                "GET /protected/conn/generateId": self._generate_id,
                "POST /api/pce/paths": self._paths,
                "POST /protected/hold": self._hold,
                "POST /protected/conn/commit": self._commit,
                "GET /api/conn/info/(.+)": lambda _, name: self._describe(name),
                "POST /protected/modify/schedule": self._modify,
                "POST /protected/conn/release": self._release,
            }
        )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "oscars").write_text(self._secret)
        self.account: dict[str, Any] = {
            "url": self.url,
            "token_url": f"{self.url}/token",
            "client_id": _CLIENT,
            "client_secret": {"file": str(folder / "oscars")},
        }

    def circuit_table(self, site: str, near: str, far: str) -> dict[str, Any]:
        """The facility file's table for a circuit to `site`, between those two addresses."""
        return {
            "site": site,
            "oscars": self.account,
            "rate_mbps": 10_000,
            "near": {"port": "tokamak-cr6:1/1/c7/1", "vlan": 3000, "address": near},
            "far": {"port": f"{site}-cr6:1/1/c14/1", "vlan": 3000, "address": far},
        }

    def held(self) -> list[str]:
        """The ids of the holds and reservations that still take bandwidth."""
        with self._lock:
            self._expire()
            return [name for name, booking in self.bookings.items() if booking.phase != "ARCHIVED"]

    def break_circuits(self) -> None:
        """The routers fail to build, or lose, each circuit that is booked now."""
        for name in self.held():
            self.bookings[name].broken = True

    def skip(self, seconds: float) -> None:
        """Move this server's clock on."""
        self._skipped_s += seconds

    def answer(self, request: Request) -> tuple[int | None, object]:
        with self._lock:
            self._expire()
            token = request.authorization.removeprefix("Bearer ")
            if " /protected/" in request.line and self._tokens.get(token, 0) < self._now:
                return 401, {}
            return super().answer(request)

    @property
    def _now(self) -> float:
        return time.time() + self._skipped_s

    def _expire(self) -> None:
        for name, booking in list(self.bookings.items()):
            if booking.phase == "HELD" and booking.held_until < self._now:
                del self.bookings[name]
            elif booking.end < self._now:
                booking.phase = "ARCHIVED"

    def _token(self, request: Request) -> object:
        wanted = {"grant_type": "client_credentials", "client_id": _CLIENT, "client_secret": self._secret}
        if request.values != wanted:
            raise RefusalError(401, error="unauthorized_client")
        self._tokens[token := secrets.token_hex(16)] = self._now + _TOKEN_S
        return {"access_token": token, "expires_in": _TOKEN_S, "token_type": "Bearer"}

    def _generate_id(self, _: Request) -> bytes:
        while (name := f"C{secrets.token_hex(2)[:3].upper()}") in self.bookings:
            pass
        return name.encode()

    def _paths(self, request: Request) -> object:
        a, z = request.values["a"], request.values["z"]
        if self.refusing or request.values["azBw"] > _PORT_MBPS:
            return {"evaluated": 1, "fits": None}
        hops = [{"urn": urn} for urn in (a, f"{a}:1/1/c2/1", f"{z}:1/1/c31/1", z)]
        return {"evaluated": 1, "fits": {"cost": 1.0, "azEro": hops, "zaEro": hops[::-1]}}

    def _hold(self, request: Request) -> object:
        asked, name = request.values, request.values["connectionId"]
        begin = max(asked["begin"], self._now + self.lead_s)
        booking = Booking(asked, begin, asked["end"], self._now + _HELD_S)
        taken = any(self.bookings[other].vlans & booking.vlans for other in self.held() if other != name)
        unrouted = len(asked["junctions"]) > 1 and not any(pipe["ero"] for pipe in asked["pipes"])
        ill_timed = asked["begin"] < self._now - 300 or booking.end < begin + _SHORTEST_S
        if self.refusing or taken or unrouted or ill_timed or "connection_mtu" not in asked:
            raise RefusalError(500, error="Internal Server Error")
        self.bookings[name] = booking
        return asked | {"heldUntil": int(booking.held_until), "validity": {"valid": True, "message": ""}}

    def _commit(self, request: Request) -> object:
        booking = self._find(request.body)
        if booking.phase != "HELD":
            raise RefusalError(500, error="Internal Server Error")
        booking.phase = "RESERVED"
        return {"what": "COMMITTED", "phase": "RESERVED", "when": self._now}

    def _describe(self, name: str) -> dict[str, Any]:
        booking = self._find(name)
        begun = booking.phase == "RESERVED" and booking.begin <= self._now
        state, deployment = ("ACTIVE", "DEPLOYED") if begun else ("WAITING", "UNDEPLOYED")
        return {
            "connectionId": name,
            "description": booking.asked["description"],
            "phase": booking.phase,
            "state": "FAILED" if booking.broken else state,
            "deploymentState": "DEPLOY_FAILED" if booking.broken else deployment,
            "archived": {"schedule": {"beginning": booking.begin, "ending": booking.end}},
        }

    def _modify(self, request: Request) -> object:
        name, end = request.values["connectionId"], request.values["timestamp"]
        if name not in self.held():
            return {"success": False, "explanation": f"connection {name} not found", "connection": None}
        if self._describe(name)["deploymentState"] != "DEPLOYED":
            raise RefusalError(500, error="Internal Server Error")
        if not self.refusing and end >= self._now + self.lead_s + _SHORTEST_S:
            self.bookings[name].end = end
        return {"success": True, "explanation": "Modification successful", "connection": self._describe(name)}

    def _release(self, request: Request) -> object:
        booking = self._find(request.body)
        if booking.phase == "ARCHIVED":
            raise RefusalError(400)
        if booking.phase == "HELD" or booking.begin > self._now:
            del self.bookings[request.body]
            return {"what": "DELETED", "phase": None, "when": self._now}
        booking.phase = "ARCHIVED"
        return {"what": "ARCHIVED", "phase": None, "when": self._now}

    def _find(self, name: str) -> Booking:
        if name not in self.bookings:
            raise RefusalError(404)
        return self.bookings[name]
