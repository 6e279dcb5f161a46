"""What the machine and its events do on a bad day."""

import socket
import struct
import time
from collections.abc import Callable

from connectors.mdsplus.events import send_event
from intershot.ledger.models import Run
from intershot.simulator.control import ABORT, ARM, PULSE
from intershot.simulator.drill.rig import KINETICS_WAIT_S
from intershot.simulator.drill.trial import Trial, waited_for

BURST = 5


def _silent_shot(trial: Trial) -> tuple[int, list[str]]:
    """A shot whose data is all in MDSplus, and the phases whose events were not sent."""
    shot, data = trial.new_shot()
    trial.control.create(shot)
    for phase, nodes in {PULSE: {}, **data}.items():
        trial.control.store(shot, phase, nodes)
    trial.strikes()
    return shot, [ARM, PULSE, *data]


def events_lost(trial: Trial) -> None:
    _silent_shot(trial)


def events_repeated(trial: Trial) -> None:
    shot = trial.fire()
    for _ in range(12):
        trial.control.send(shot, trial.random.choice((ARM, PULSE, "magnetics", "kinetics")))
        time.sleep(trial.random.uniform(0, 0.5))


def events_reordered(trial: Trial) -> None:
    shot, phases = _silent_shot(trial)
    for phase in reversed(phases):
        trial.control.send(shot, phase)


def events_malformed(trial: Trial) -> None:
    shot, data = trial.armed_shot()
    events = trial.rig.facility.events
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for size in (0, 3, 8, 100, 5000):
            sender.sendto(trial.random.randbytes(size), (events.udp_address, events.udp_port))
    forged = (
        b"",
        b"\xff" * 4,
        b"\0" * 4,
        b"1e9",
        b"9" * 400,
        struct.pack("<i", shot),
        trial.random.randbytes(12),
    )
    for payload in forged:
        for phase in ("magnetics", ABORT):
            send_event(phase, payload, events.udp_address, events.udp_port)
    time.sleep(1)
    trial.control.pulse(shot, data)
    trial.strikes()


def events_flood(trial: Trial) -> None:
    shot, data = trial.armed_shot()

    def flood(_: str) -> None:
        for _count in range(5000):
            trial.control.send(trial.random.randrange(10**6, 10**9), trial.random.choice((ARM, *data)))

    trial.control.pulse(shot, data, flood)
    trial.strikes()


def abort(trial: Trial) -> None:
    """The shot is called off, then armed again and fired."""
    shot, data = trial.armed_shot()
    trial.control.store(shot, ABORT, {})
    trial.control.send(shot, ABORT)
    waited_for(Run.objects.filter(shot=shot, state=Run.State.CANCELLED).exists, 30)
    trial.control.fire(shot, data)
    trial.strikes()


def no_plasma(trial: Trial) -> None:
    trial.fire("no_plasma")


def dead_probe(trial: Trial) -> None:
    trial.fire(trial.random.choice(("dead_probe", "nan_channel")))


def late_data(trial: Trial) -> None:
    """Later than its analysis waits."""
    shot, data = trial.armed_shot()
    trial.control.pulse(
        shot, data, lambda phase: time.sleep(KINETICS_WAIT_S + 5 if phase == "kinetics" else 0)
    )
    trial.strikes()


def shots_faster_than_results(trial: Trial) -> None:
    """All of them within the time of one result."""
    for shot, data in [trial.new_shot() for _ in range(BURST)]:
        trial.control.fire(shot, data)
    trial.strikes()


MACHINE_FAULTS: dict[str, Callable[[Trial], None]] = {
    fault.__name__: fault
    for fault in (
        events_lost,
        events_repeated,
        events_reordered,
        events_malformed,
        events_flood,
        abort,
        no_plasma,
        dead_probe,
        late_data,
        shots_faster_than_results,
    )
}
