"""Timings to analyse: from a file, from the simulated campaign, or as ended runs in the ledger."""

from datetime import date, timedelta

from django.utils import timezone

from intershot.ledger.models import Run, Span
from intershot.ledger.runs import add_run, end_run, locked_shot
from intershot.ledger.versions import standing_version
from intershot.simulator.campaign import campaign_rows
from intershot.timing.files.reading import read_file, records_of
from intershot.timing.records import UTC

HEADER = "shot,analysis,stage,seconds"
PAPER = f"{HEADER}\n1,transp,ship,150\n1,transp,compute,2400\n1,transp,collect,450\n"


def saved(folder, text, name="timings.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


def read(folder, text, conventions=None):
    return read_file(saved(folder, text), conventions).select()


def campaign(shots=500, seed=0):
    rows = campaign_rows(
        range(1, shots + 1), ["efit01", "transp"], ["nersc", "pppl"], 1200, date(2026, 6, 30), seed
    )
    return records_of(rows, UTC)


def record_run(
    facility, shot, seconds, *, pulse_at=None, inputs_s=10, analysis="first", site="near", state="succeeded",
    origin="shot", circuit="", **fields,
):  # fmt: skip
    """An ended run whose stages took `seconds`, one after another. By default it has just ended."""
    pulse_at = pulse_at or timezone.now() - timedelta(seconds=inputs_s + sum(seconds.values()))
    at = pulse_at + timedelta(seconds=inputs_s)
    with locked_shot(facility, shot) as row:
        row.pulse_at = row.pulse_at or pulse_at
        row.save()
        run = add_run(facility, row, analysis, origin, standing_version(analysis))
        run.ready_at, has_result = at, state in Run.WITH_RESULT
        attempt = run.attempts.create(number=1, site=site, circuit=circuit, admitted_at=pulse_at)
        for stage, length_s in seconds.items():
            if stage in ("queue", "compute"):
                attempt.launched_at = attempt.launched_at or at
            Span.objects.create(attempt=attempt, stage=stage, start=at, end=at + timedelta(seconds=length_s))
            attempt.stage, at = stage, at + timedelta(seconds=length_s)
        attempt.state, attempt.ended_at = "published" if has_result else "failed", at
        attempt.save()
        run.publisher = attempt if has_result else None
        for name, value in fields.items():
            setattr(run, name, value)
        end_run(run, state, at=at)
    return run


def under_way(facility, shot, stage, for_s, *, pulse_ago_s=None, analysis="first", site="near"):
    """A live run that has been in `stage` so long."""
    now = timezone.now()
    since = now - timedelta(seconds=for_s)
    with locked_shot(facility, shot) as row:
        row.armed_at = row.pulse_at = now - timedelta(seconds=pulse_ago_s or for_s + 20)
        row.save()
        run = add_run(facility, row, analysis, "shot", standing_version(analysis))
        run.state, run.ready_at = "running", None if stage == "wait" else since
        run.save()
        launched = {"step": 1, "launched_at": since} if stage in ("queue", "compute") else {}
        run.attempts.create(
            number=1, site=site, stage=stage, stage_at=since, admitted_at=row.pulse_at, **launched
        )
    return run
