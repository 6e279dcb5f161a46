"""What the machine did, as far as we heard."""

from django.db import models
from django.utils import timezone


class Event(models.Model):
    """An MDSplus event as it arrived, stored before anything is done about it."""

    class State(models.TextChoices):
        PENDING = "pending"
        ACCEPTED = "accepted"
        REPEAT = "repeat"
        PROMPT = "prompt", "Named no shot, so it only prompted a poll"
        EXPIRED = "expired", "MDSplus never bore it out"

    name = models.TextField()
    source = models.TextField()
    payload = models.BinaryField()
    shots = models.JSONField(default=list, help_text="The shot numbers that the payload could mean.")
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    state = models.TextField(choices=State, default=State.PENDING)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(state="pending"), name="pending_events")]


class Shot(models.Model):
    number = models.BigIntegerField(primary_key=True)
    arming = models.IntegerField(default=0, help_text="How often it was armed; 0 if it was never announced.")
    armed_at = models.DateTimeField(null=True, db_index=True)
    pulse_at = models.DateTimeField(null=True, db_index=True)
    aborted_at = models.DateTimeField(null=True)
    historic = models.BooleanField(default=False, help_text="Fired before Intershot first listened.")
    pinned = models.BooleanField(default=False)
    simulated = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"shot {self.number}"

    @property
    def log_fields(self) -> dict[str, object]:
        return {"shot": self.number}


class Announcement(models.Model):
    """A phase has happened. The unique key makes a repeated event harmless."""

    shot = models.ForeignKey(Shot, models.CASCADE, related_name="announcements")
    arming = models.IntegerField()
    phase = models.TextField()
    at = models.DateTimeField()
    source = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shot", "arming", "phase"], name="one_announcement")]
