"""What we did about each shot."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from intershot.ledger.models.operations import Lease, SettingsVersion
from intershot.ledger.models.shots import Shot


class Run(models.Model):
    """The n-th analysis of one name on one shot. Its row's lock also guards its attempts."""

    class State(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        DEGRADED = "degraded"
        SKIPPED = "skipped"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Origin(models.TextChoices):
        SHOT = "shot", "The shot was announced"
        LATE_INPUT = "late_input", "An input came after the run before it"
        REQUEST = "request", "Someone asked for it"

    OPEN = (State.PENDING, State.RUNNING)
    WITH_RESULT = (State.SUCCEEDED, State.DEGRADED)

    shot = models.ForeignKey(Shot, models.PROTECT, related_name="runs")
    analysis = models.TextField()
    number = models.IntegerField()
    arming = models.IntegerField()
    uuid = models.UUIDField(default=uuid4, help_text="Tells its pulses and jobs from any other ledger's.")
    origin = models.TextField(choices=Origin)
    live = models.BooleanField(help_text="Live runs go before backfills.")
    shadow = models.BooleanField(default=False)

    state = models.TextField(choices=State, default=State.PENDING)
    reason = models.TextField(default="", help_text="Why it waits, or why it did not plainly succeed.")
    settings = models.ForeignKey(SettingsVersion, models.PROTECT, null=True, related_name="runs")
    upstream = models.JSONField(default=dict, help_text="The id of the run that it read, by analysis.")
    went_without = models.JSONField(default=list, help_text="Phases and analyses that had not come.")
    first_attempt = models.IntegerField(default=1, help_text="Attempts before this one predate a retry.")

    publisher = models.OneToOneField("Attempt", models.PROTECT, null=True, related_name="+")
    tree = models.TextField()
    pulse = models.BigIntegerField(null=True)
    engine = models.TextField(default="")
    engine_version = models.TextField(default="")
    quality = models.JSONField(default=dict)

    created_at = models.DateTimeField(default=timezone.now)
    retried_at = models.DateTimeField(null=True)
    ready_at = models.DateTimeField(null=True, help_text="When its last needed input was announced.")
    ended_at = models.DateTimeField(null=True, db_index=True)
    shares = models.JSONField(default=dict, help_text="Seconds on the critical path, by stage.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shot", "analysis", "number"], name="one_run")]
        indexes = [
            models.Index(
                fields=["id"], condition=models.Q(state__in=["pending", "running"]), name="open_runs"
            ),
            # For pages that want the first or the latest few of a kind, however many runs there are.
            models.Index(fields=["analysis", "id"], name="runs_by_analysis"),
            models.Index(fields=["state", "id"], name="runs_by_state"),
            models.Index(fields=["settings", "id"], name="runs_by_settings"),
        ]

    def __str__(self) -> str:
        return f"{self.analysis} run {self.number} of shot {self.shot_id}"

    @property
    def log_fields(self) -> dict[str, object]:
        return {"shot": self.shot_id, "analysis": self.analysis, "run": self.number}

    @property
    def turnaround_s(self) -> float | None:
        return (self.ended_at - self.ready_at).total_seconds() if self.ended_at and self.ready_at else None

    @property
    def overhead_s(self) -> float | None:
        return None if self.turnaround_s is None else self.turnaround_s - self.shares.get("compute", 0.0)

    @property
    def latency_s(self) -> float | None:
        if self.state in self.WITH_RESULT and self.ended_at and self.shot.pulse_at:
            return (self.ended_at - self.shot.pulse_at).total_seconds()
        return None


class Attempt(models.Model):
    """A run on one site."""

    class State(models.TextChoices):
        ACTIVE = "active"
        PUBLISHED = "published"
        FAILED = "failed", "Failed for a cause that no other site would cure"
        LOST = "lost", "Its site or its job let it down"
        CANCELLED = "cancelled"

    class Step(models.IntegerChoices):
        """How far it has come for certain. A task that starts again resumes from here."""

        ADMITTED = 0
        LAUNCHED = 1
        COLLECTED = 2

    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts")
    number = models.IntegerField()
    site = models.TextField()
    state = models.TextField(choices=State, default=State.ACTIVE)
    reason = models.TextField(default="")
    step = models.IntegerField(choices=Step, default=Step.ADMITTED)
    stage = models.TextField(default="wait", help_text="The stage that it is in, or ended in.")
    stage_at = models.DateTimeField(null=True, help_text="When it entered that stage.")
    tokens = models.JSONField(default=dict, help_text="By task, the token of the one copy that may act.")

    dag_runs = models.IntegerField(default=1, help_text="More than one if Airflow lost it or it was retried.")
    triggered_at = models.DateTimeField(null=True)
    job_id = models.TextField(default="")
    pilot = models.ForeignKey(Lease, models.PROTECT, null=True, related_name="attempts")
    circuit = models.TextField(
        default="",
        help_text="Empty if none is configured; else up, or for best effort late, refused or failed.",
    )
    pieces = models.IntegerField(default=0)
    pieces_done = models.IntegerField(default=0)
    input_hashes = models.JSONField(default=dict, help_text="By piece, the SHA-256 of what was shipped.")
    cleaned = models.BooleanField(default=False, help_text="Nothing of it is left on the site.")

    admitted_at = models.DateTimeField(default=timezone.now)
    launched_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_attempt")]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(state="active"), name="active_attempts"),
            models.Index(fields=["site"], condition=models.Q(cleaned=False), name="attempts_to_clean"),
        ]

    @property
    def job_name(self) -> str:
        run = self.run
        return f"{run.analysis}-{run.shot_id}-{run.number}-{self.number}-{run.uuid.hex[:8]}"

    @property
    def dag_run_id(self) -> str:
        return f"{self.job_name}.{self.dag_runs}"


class Span(models.Model):
    """A stage's true start and end. Spans overlap; `Run.shares` is their critical path."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="spans")
    stage = models.TextField()
    start = models.DateTimeField()
    end = models.DateTimeField()


class ResultPulse(models.Model):
    """Who owns a pulse of a result tree; recorded before the pulse is created."""

    tree = models.TextField()
    pulse = models.BigIntegerField()
    run = models.OneToOneField(
        Run, models.PROTECT, null=True, help_text="Null: someone else's data is there."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tree", "pulse"], name="one_owner")]


class RunNumbers(models.Model):
    """Numbers that a run took from its code's series for the shot, as TRANSP does for its run ids."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    code = models.TextField()
    start = models.IntegerField()
    stop = models.IntegerField()
