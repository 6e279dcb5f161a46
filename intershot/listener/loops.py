"""The listener's loops: one for each way of hearing events, and one that acts on them."""

import time
from functools import partial
from threading import Event as Flag

from intershot.daemon import Loops
from intershot.facility.model import Facility
from intershot.ledger.health import report
from intershot.ledger.leading import as_leader
from intershot.listener.receiver import channels, receive
from intershot.listener.watcher import Watcher
from intershot.mdsplus import Servers

_RECHECK_S = 0.5


def listener_loops(facility: Facility, stop: Flag) -> Loops:
    heard = Flag()
    receivers = {
        f"events {name}": partial(receive, name, way, heard, stop) for name, way in channels(facility).items()
    }
    # Every listener stores what it hears. One acts on it, in order: an arming must not follow its own abort.
    watch = partial(_watch, facility, heard, stop)
    return receivers | {"listener": partial(as_leader, "listener", watch, stop)}


def _watch(facility: Facility, heard: Flag, stop: Flag) -> None:
    with Servers(facility.mdsplus) as servers:
        watcher = Watcher(facility, servers)
        poll_at = 0.0
        while not stop.is_set():
            heard.clear()
            if watcher.settle_events() or time.monotonic() >= poll_at:
                watcher.poll()
                report("listener")
                poll_at = time.monotonic() + facility.events.poll_s
            heard.wait(min(_RECHECK_S, facility.events.poll_s))
