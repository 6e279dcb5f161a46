"""Follows a job, parses its output as it is finished, and spools the result.

It starts beside `stage_in`, so that it is logged in when the job starts.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, repeat
from typing import Any
from zipfile import ZipFile

from django.utils import timezone

from codes.errors import FormatError
from codes.protocol import PieceOutput, Plan, Result
from connectors.errors import IntershotError, PermanentError, TransientError
from intershot.ledger.health import SITE, report
from intershot.ledger.models import Attempt
from intershot.ledger.sync import Topic, Wakeups
from intershot.sites.job import Delivered, News, PieceEnded, Queued, Running
from intershot.stages.circuits import Routing
from intershot.stages.faults import (
    AttemptLostError,
    at_site,
    has_untried_site,
    other_healthy_sites,
    patiently,
)
from intershot.stages.hold import Hold

_LOOK_UP_S = 0.5
_TO_OUTPUT_S = 1
_CANNOT_EXECUTE = (126, 127)  # What sh exits with when a command is not executable, or not found.


def follow(hold: Hold) -> None:
    if hold.attempt.step >= Attempt.Step.COLLECTED:
        return
    with Routing(hold) as ready:
        _wait_for_launch(hold, ready)
        _collect(hold, chain([ready], map(Routing, repeat(hold))))


def _wait_for_launch(hold: Hold, routing: Routing) -> None:
    """It logs in meanwhile. A fault of the site's is left to `stage_in`, which meets it too."""
    if hold.attempt.step >= Attempt.Step.LAUNCHED:
        return
    with suppress(IntershotError):
        routing.site.connect()
        routing.site.warm_up(_TO_OUTPUT_S, back=True)
    with Wakeups(Topic.STATE) as wakeups:
        while True:
            hold.refresh()
            with suppress(IntershotError):
                routing.keep_up()
            if hold.attempt.step >= Attempt.Step.LAUNCHED:
                return
            wakeups.wait(1)


def _collect(hold: Hold, routings: Iterator[Routing]) -> None:
    """Each try takes the next of `routings`."""
    plan = hold.spool.plan.load()
    if plan is None:
        raise AttemptLostError(
            f"{hold.spool.plan.path} is gone. Do all of Airflow's workers share the spool?"
        )
    with hold.spool.writing_outputs() as archive:
        collector = _Collector(hold, plan, archive)
        try:
            patiently(hold, lambda: collector.drain(next(routings)))
            hold.update(stage="collect")
            result = collector.assemble()
            patiently(hold, partial(hold.spool.result.save, result))
        finally:
            collector.record_spans()
        hold.update(
            Topic.STATE, step=Attempt.Step.COLLECTED, stage="write_back", pieces_done=len(plan.pieces)
        )


class _Collector:
    def __init__(self, hold: Hold, plan: Plan, archive: ZipFile) -> None:
        self._hold, self._plan, self._archive = hold, plan, archive
        self._files: dict[str, dict[str, Any]] = defaultdict(dict)
        self._ended: dict[str, PieceEnded] = {}
        self._launched_at = hold.attempt.launched_at or timezone.now()
        self._started_at: datetime | None = None
        self._first_file_at: datetime | None = None
        self._look_up_at = 0.0

    def drain(self, routing: Routing) -> None:
        have = {(piece, name) for piece, files in self._files.items() for name in files}
        with routing, at_site(self._hold):
            for news in routing.site.follow(self._hold.job(self._plan), have):
                self._take(news)
                if time.monotonic() >= self._look_up_at:
                    self._look_up(news)

    def _take(self, news: News) -> None:
        match news:
            case Running(for_s):
                self._started(for_s)
            case Delivered(piece, filename, content):
                self._first_file_at = self._first_file_at or timezone.now()
                self._archive.writestr(f"{piece}/{filename}", content)
                try:
                    self._files[piece][filename] = self._hold.code.parse(filename, content)
                except FormatError as error:
                    self._files[piece][filename] = error
            case PieceEnded() if news.piece not in self._ended:
                self._started(news.after_s)
                self._archive.writestr(f"{news.piece}.log", news.log)
                self._ended[news.piece] = news

    def _started(self, ago_s: float) -> None:
        """The site's clock gives only durations. News is never early, so the earliest estimate is best."""
        estimate = max(timezone.now() - timedelta(seconds=ago_s), self._launched_at)
        self._started_at = min(estimate, self._started_at or estimate)

    def _look_up(self, news: News) -> None:
        """Show progress, notice a cancellation, and hold the job to its limits."""
        hold = self._hold
        self._look_up_at = time.monotonic() + _LOOK_UP_S
        stage = "compute" if self._started_at else "queue"
        if (stage, len(self._ended)) != (hold.attempt.stage, hold.attempt.pieces_done):
            hold.update(stage=stage, pieces_done=len(self._ended))
        hold.refresh()
        hold.explain(f"It is queued: {news.reason}" if isinstance(news, Queued) and news.reason else "")
        if isinstance(news, Running) and news.for_s > hold.analysis.time_limit_s:
            raise PermanentError(
                f"The engine hangs: it was still running after {hold.analysis.time_limit_s:g} s."
            )
        limit_s = hold.site.queue_limit_s
        queued_s = (timezone.now() - self._launched_at).total_seconds()
        if isinstance(news, Queued) and limit_s and queued_s > limit_s and other_healthy_sites(hold):
            cause = f"A job stayed in {hold.attempt.site}'s queue for more than {limit_s:g} s."
            report(SITE + hold.attempt.site, TransientError(cause))
            raise AttemptLostError(cause)

    def assemble(self) -> Result:
        """An engine that cannot start, or that writes garbage, may do better on another site."""
        hold, ended = self._hold, [self._ended[piece.name] for piece in self._plan.pieces]
        if all(end.exit_status in _CANNOT_EXECUTE for end in ended):
            last_words = ended[0].log.strip().rpartition("\n")[2]
            with at_site(hold):
                raise PermanentError(f"{hold.attempt.site} cannot start {hold.engine.name}: {last_words}")
        outputs = {end.piece: PieceOutput(end.exit_status, end.log, self._files[end.piece]) for end in ended}
        garbled = [
            each for files in self._files.values() for each in files.values() if isinstance(each, FormatError)
        ]
        if garbled and has_untried_site(hold):
            raise AttemptLostError(f"{hold.engine.name} wrote a file that cannot be read: {garbled[0]}")
        return hold.code.assemble(self._plan.notes, outputs)

    def record_spans(self) -> None:
        now = timezone.now()
        self._hold.record("queue", self._launched_at, self._started_at or now)
        if self._started_at is None:
            return
        finished_at = now
        if len(self._ended) == len(self._plan.pieces):
            lasted = timedelta(seconds=max(end.after_s for end in self._ended.values()))
            finished_at = min(self._started_at + lasted, now)
        self._hold.record("compute", self._started_at, finished_at)
        self._hold.record("collect", min(self._first_file_at or finished_at, finished_at), now)
