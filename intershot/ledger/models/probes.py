"""What `intershot probe` has measured."""

from django.db import models
from django.utils import timezone


class Probe(models.Model):
    """One measurement of the path to a site."""

    site = models.TextField(db_index=True)
    at = models.DateTimeField(default=timezone.now)
    rtt_ms = models.FloatField(help_text="The least of ten.")
    median_rtt_ms = models.FloatField()
    points = models.JSONField(help_text="Each has dscp, direction, rate_mbps and goodput_mbps.")
