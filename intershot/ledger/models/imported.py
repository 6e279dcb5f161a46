"""Timings of runs that this ledger did not see: a facility's older records, or another ledger's export."""

from django.db import models


class ImportedRun(models.Model):
    """Only the timing analysis reads these. Its columns are those of `intershot.timing.records`."""

    shot = models.BigIntegerField()
    analysis = models.TextField()
    run = models.IntegerField()
    kind = models.TextField()
    simulated = models.BooleanField()

    state = models.TextField()
    stopped_in = models.TextField()
    settings_version = models.IntegerField(null=True)
    campaign = models.TextField()
    site = models.TextField()
    circuit = models.TextField()
    moved = models.BooleanField()
    pulse_at = models.DateTimeField(null=True)
    ready_at = models.DateTimeField(null=True)
    pulses_behind = models.IntegerField(null=True)
    shares = models.JSONField(help_text="Seconds on the critical path, by stage.")
    stages = models.TextField(help_text="As JSON, its rows: one for each attempt and stage.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["shot", "analysis", "run", "kind", "simulated"], name="one_imported_run"
            )
        ]
