from datetime import timedelta

from django.utils import timezone

from intershot.ledger.models import Run
from intershot.timing.lateness import pulses_behind
from tests.ledgers import finish, hear, run_of, started


def test_a_run_is_behind_by_the_later_pulses_that_fired_before_its_result(db, tmp_path):
    facility = started(tmp_path)
    for shot, ago_s in ((1, 300), (2, 200), (3, 100)):
        hear(facility, shot, "pulse", ago_s=ago_s)
    hear(facility, 4, "armed")
    finish(run_of(1))
    Run.objects.filter(id=run_of(1).id).update(ended_at=timezone.now() - timedelta(seconds=150))
    finish(run_of(2), Run.State.FAILED)
    Run.objects.filter(id=run_of(2, "second").id).update(live=False)

    behind = pulses_behind(Run.objects.all())
    assert [behind.get(run_of(shot).id) for shot in (1, 2, 3, 4)] == [1, None, 0, None]
    assert [behind.get(run_of(shot, "second").id) for shot in (1, 2)] == [2, None]
