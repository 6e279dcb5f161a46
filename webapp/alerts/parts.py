"""How each part is doing: the main ones always, and any other while it is unwell."""

from typing import Literal

from pydantic import BaseModel

from intershot.facility.model import Facility
from intershot.ledger import health
from intershot.ledger.models import Health


class Part(BaseModel):
    name: str
    state: Literal["well", "unwell", "unknown"]
    """Unknown if it has not been checked yet, or if the process that checks it is unwell."""
    cause: str = ""


def parts(facility: Facility) -> list[Part]:
    causes = {row.part: row.cause for row in health.alerts(facility)}
    reported = set(Health.objects.values_list("part", flat=True))
    servers = [f"mdsplus {name}" for name in facility.mdsplus.servers]
    heard = ["listener", servers[0], *(name for name in servers[1:] if name in reported)]
    dispatched = ["dispatcher", "airflow", *(health.SITE + name for name in facility.sites)]
    dispatched += [health.CIRCUIT + name for name in facility.circuits]
    checkers = dict.fromkeys(heard, "listener") | dict.fromkeys(dispatched, "dispatcher")

    def part(name: str) -> Part:
        if name in causes:
            return Part(name=name, state="unwell", cause=causes[name])
        return Part(
            name=name, state="well" if name in reported and checkers[name] not in causes else "unknown"
        )

    return [part(name) for name in {**checkers, **causes}]
