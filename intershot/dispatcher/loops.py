"""The dispatcher's loops: to decide, watch for misses, talk to Airflow, and keep each site and circuit."""

import time
from functools import partial
from threading import Event as Flag

from intershot.daemon import Loops
from intershot.dispatcher.admission import Admission, supersede
from intershot.dispatcher.airflow import AirflowApi
from intershot.dispatcher.circuit_keeper import keep_circuit
from intershot.dispatcher.dag_runs import replace_dead, trigger_new
from intershot.dispatcher.failover import leave_late_sites
from intershot.dispatcher.retention import keep_tidy
from intershot.dispatcher.review import end_hopeless, repeat_for_late_inputs
from intershot.dispatcher.site_keeper import keep_site
from intershot.facility.model import Facility
from intershot.ledger.health import CIRCUIT, report
from intershot.ledger.leading import as_leader
from intershot.ledger.sync import Topic, Wakeups, locked

_TICK_S = 2
_RECONCILE_S = 5


def dispatcher_loops(facility: Facility, stop: Flag) -> Loops:
    keepers = {f"upkeep {site}": partial(keep_site, facility, site, stop) for site in facility.sites}
    keepers |= {CIRCUIT + name: partial(keep_circuit, facility, name, stop) for name in facility.circuits}
    keepers["retention"] = partial(keep_tidy, facility, stop)
    return {
        "dispatcher": partial(_decide, facility, stop),
        "forecast": partial(_watch_for_misses, facility, stop),
        "airflow": partial(_drive_airflow, facility, stop),
        # Every dispatcher may decide, under a lock. Of these, two at once would undo each other's work.
        **{part: partial(as_leader, part, keep, stop) for part, keep in keepers.items()},
    }


def decide(facility: Facility) -> None:
    with locked("dispatcher"):
        end_hopeless(facility)
        repeat_for_late_inputs(facility)
        supersede(facility)
        Admission(facility).admit()


def _decide(facility: Facility, stop: Flag) -> None:
    with Wakeups(Topic.STATE) as wakeups:
        while not stop.is_set():
            decide(facility)
            report("dispatcher")
            wakeups.wait(_TICK_S)


def _watch_for_misses(facility: Facility, stop: Flag) -> None:
    """Apart from `_decide`, which a shot's first result waits for."""
    while not stop.wait(_TICK_S):
        leave_late_sites(facility)
        report("forecast")


def _drive_airflow(facility: Facility, stop: Flag) -> None:
    with AirflowApi(facility) as airflow, Wakeups(Topic.STATE) as wakeups:
        reconcile_at = 0.0
        while not stop.is_set():
            if due := time.monotonic() >= reconcile_at:
                replace_dead(airflow)
            trigger_new(airflow)
            if due:
                airflow.check()
                report("airflow")
                reconcile_at = time.monotonic() + _RECONCILE_S
            wakeups.wait(_TICK_S)
