"""What people chose, what we hold on sites, and how each part is doing."""

from django.db import models
from django.utils import timezone


class SettingsVersion(models.Model):
    """An analysis's settings as saved once. A version is never changed."""

    analysis = models.TextField()
    number = models.IntegerField()
    values = models.JSONField()
    sites = models.JSONField(help_text="In order of preference.")
    enabled = models.BooleanField()
    standing = models.BooleanField(default=True, help_text="For later shots, not only for requested runs.")
    author = models.TextField()
    note = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["analysis", "number"], name="one_settings_version")]


class Pause(models.Model):
    """While this row exists, the analysis's runs wait instead of starting."""

    analysis = models.TextField(primary_key=True)
    by = models.TextField()
    since = models.DateTimeField(default=timezone.now)


class Lease(models.Model):
    """A pilot allocation that attempts share. It is given back when none has wanted it for a while."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        RETIRING = "retiring", "Near its wall time, so a successor is on its way"
        ENDED = "ended"

    name = models.TextField(unique=True)
    site = models.TextField()
    state = models.TextField(choices=State, default=State.QUEUED, db_index=True)
    job_id = models.TextField(default="")
    nodes = models.IntegerField(default=0)
    held_s = models.FloatField(default=0)
    used_s = models.FloatField(default=0, help_text="Of the time held, that in which some piece computed.")
    requested_at = models.DateTimeField(default=timezone.now)
    wanted_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, help_text="When its wall time ends.")
    ended_at = models.DateTimeField(null=True)


class Health(models.Model):
    """How one part is doing. A row with a cause is an alert, which ends when the cause does."""

    part = models.TextField(primary_key=True)
    cause = models.TextField(default="")
    remedy = models.TextField(default="")
    since = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)


class Audit(models.Model):
    """Who changed what."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    who = models.TextField()
    action = models.TextField()
    subject = models.TextField()
