"""How many pulses behind a result is: the later pulses that fired before it. None behind is on time."""

from collections.abc import Iterable

from django.db.models import Func, IntegerField, OuterRef, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from intershot.ledger.models import Run, Shot


def later_pulses() -> Subquery:
    """To annotate runs with: the pulses between a run's own and its end, or now."""
    result_at = Coalesce(OuterRef("ended_at"), Value(timezone.now()))
    later = Shot.objects.filter(pulse_at__gt=OuterRef("shot__pulse_at"), pulse_at__lt=result_at)
    return Subquery(later.values(count=Func("number", function="COUNT")), output_field=IntegerField())


def pulses_behind(runs: Iterable[Run]) -> dict[int, int]:
    """By run id, for those of `runs` that can be late; for an open run, so far.

    A backfill races no pulse, and a run that ended without a result has nothing to be late with.
    """
    racing = Run.objects.filter(
        id__in=[run.id for run in runs],
        live=True,
        shot__pulse_at__isnull=False,
        state__in=[*Run.OPEN, *Run.WITH_RESULT],
    )
    return dict(racing.values_list("id", later_pulses()))
