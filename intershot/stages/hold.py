"""A task's hold on its attempt. Airflow can run a task twice at once; only the newest copy may act."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import uuid4

from django.utils import timezone

from codes.protocol import Plan
from connectors.route import Route
from intershot.facility.model import Facility
from intershot.ledger.models import Attempt, Run, Span
from intershot.ledger.runs import locked_run
from intershot.ledger.sync import Topic, wake
from intershot.sites.job import Job
from intershot.stages.spool import Spool


class ShutOutError(Exception):
    """The attempt has ended, or a newer copy of this task has taken over."""


class Hold:
    def __init__(self, facility: Facility, attempt_id: int, task: str) -> None:
        self.facility = facility
        self._task, self._token = task, f"{socket.gethostname()} {os.getpid()} {uuid4().hex}"
        with locked_run(Attempt.objects.get(id=attempt_id).run_id) as run:
            self.run, self.attempt = run, run.attempts.get(id=attempt_id)
            if self.attempt.state != Attempt.State.ACTIVE:
                raise ShutOutError
            self.attempt.tokens[task] = self._token
            self.attempt.save(update_fields=["tokens"])
        self.analysis = facility.analysis(run.analysis)
        self.code = self.analysis.bound_code
        self.site = facility.sites[self.attempt.site]
        self.engine = facility.engine(run.analysis, self.attempt.site)
        self.route = Route(self.analysis.dscp)
        self.spool = Spool(facility, self.attempt)

    def refresh(self) -> None:
        """Read the attempt and its run again, and raise `ShutOutError` if they are no longer ours."""
        self.attempt = Attempt.objects.select_related("run").get(id=self.attempt.id)
        self.run = self.attempt.run
        if self.attempt.state != Attempt.State.ACTIVE or self.attempt.tokens[self._task] != self._token:
            raise ShutOutError

    @contextmanager
    def fenced(self) -> Iterator[Run]:
        """A transaction in which nobody can shut us out."""
        with locked_run(self.run.id):
            self.refresh()
            yield self.run

    def update(self, topic: Topic = Topic.PROGRESS, **fields: Any) -> None:
        """Set the attempt's fields."""
        if fields.get("stage", self.attempt.stage) != self.attempt.stage:
            fields["stage_at"] = timezone.now()
        ours = {"id": self.attempt.id, "state": Attempt.State.ACTIVE, f"tokens__{self._task}": self._token}
        if not Attempt.objects.filter(**ours).update(**fields):
            raise ShutOutError
        for name, value in fields.items():
            setattr(self.attempt, name, value)
        wake(topic)

    def explain(self, reason: str) -> None:
        """Tell people why the run is standing still; an empty reason takes that back."""
        if (
            Run.objects.filter(id=self.run.id, state=Run.State.RUNNING)
            .exclude(reason=reason)
            .update(reason=reason)
        ):
            wake(Topic.PROGRESS)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = timezone.now()
        self.update(stage=name)
        try:
            yield
        finally:
            self.record(name, start, timezone.now())

    def record(self, stage: str, start: datetime, end: datetime) -> None:
        Span.objects.create(attempt=self.attempt, stage=stage, start=start, end=max(start, end))

    def job(self, plan: Plan) -> Job:
        return Job(self.attempt.job_name, plan.pieces, self.engine.environment)
