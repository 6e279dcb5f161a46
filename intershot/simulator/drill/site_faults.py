"""What the network, the disks and the sites do on a bad day."""

import time
from collections.abc import Callable
from pathlib import Path

from django.utils import timezone

from intershot.ledger.health import alerts
from intershot.ledger.models import Reservation
from intershot.simulator.drill.disks import full
from intershot.simulator.drill.trial import MissedError, Trial, waited_for


def black_hole(trial: Trial) -> None:
    trial.fire_until(trial.random.choice(("fetch", "compute")))
    trial.rig.relay.passing.clear()
    time.sleep(trial.random.uniform(5, 30))
    trial.rig.relay.passing.set()
    trial.strikes()


def cut_transfer(trial: Trial) -> None:
    shot, data = trial.armed_shot()
    towards_site = trial.random.random() < 0.5
    trial.rig.relay.cut_after(
        trial.random.randrange(20_000, 200_000 if towards_site else 4_000_000), towards_site=towards_site
    )
    trial.control.pulse(shot, data)
    if not trial.rig.relay.has_cut.wait(30):
        raise MissedError
    trial.strikes()


def _with_full_disk(trial: Trial, folder: Path) -> None:
    shot, data = trial.armed_shot()
    with full(folder, trial.random.choice((0, 100_000, 2_000_000))):
        trial.control.pulse(shot, data)
        time.sleep(trial.random.uniform(8, 15))
    trial.strikes()


def full_disk_here(trial: Trial) -> None:
    _with_full_disk(trial, trial.rig.spool)


def full_disk_on_site(trial: Trial) -> None:
    _with_full_disk(trial, trial.rig.site_folder)


def expired_credential(trial: Trial) -> None:
    """It is renewed, without a restart, once there is an alert."""
    trial.rig.certify(valid=False)
    trial.fire()
    waited_for(lambda: any("expired" in alert.cause for alert in alerts(trial.rig.facility)), 30)
    trial.rig.certify(valid=True)


def refused_circuit(trial: Trial) -> None:
    """The circuit that is up fails, and OSCARS will give no other."""
    oscars, began = trial.rig.world.oscars, timezone.now()
    oscars.refusing = True
    oscars.break_circuits()
    waited_for(lambda: not Reservation.objects.filter(state=Reservation.State.UP).exists(), 30)
    trial.fire()
    waited_for(Reservation.objects.filter(state=Reservation.State.REFUSED, wanted_at__gt=began).exists, 30)
    oscars.refusing = False


def skewed_clock(trial: Trial) -> None:
    with trial.rig.clock_skewed(trial.random.choice((-3600, -90, 90, 3600))):
        trial.fire()
        trial.recovery_s()


def _misbehaving_engine(trial: Trial, how: str) -> None:
    (trial.rig.props / how).mkdir()
    trial.fire()


def engine_hangs(trial: Trial) -> None:
    _misbehaving_engine(trial, "hang")


def engine_writes_garbage(trial: Trial) -> None:
    _misbehaving_engine(trial, "garbage")


FULL_DISKS = (full_disk_here, full_disk_on_site)
SITE_FAULTS: dict[str, Callable[[Trial], None]] = {
    fault.__name__: fault
    for fault in (
        black_hole,
        cut_transfer,
        *FULL_DISKS,
        expired_credential,
        refused_circuit,
        skewed_clock,
        engine_hangs,
        engine_writes_garbage,
    )
}
