"""What we hold in the network."""

from uuid import uuid4

from django.db import models
from django.utils import timezone


class Reservation(models.Model):
    """One booking of a circuit, which attempts share. The row comes first, so that no crash can leak it."""

    class State(models.TextChoices):
        REQUESTED = "requested"
        BOOKED = "booked", "OSCARS has it, but it carries no traffic"
        UP = "up"
        REFUSED = "refused"
        FAILED = "failed"
        RELEASED = "released"

    LIVE = (State.REQUESTED, State.BOOKED, State.UP)

    circuit = models.TextField()
    uuid = models.UUIDField(default=uuid4, help_text="Tells it from a later booking with the same id.")
    connection_id = models.TextField(default="", help_text="OSCARS's id, recorded before it is used.")
    state = models.TextField(choices=State, default=State.REQUESTED)
    reason = models.TextField(default="", help_text="What keeps it from being up, other than time.")
    requested_at = models.DateTimeField(default=timezone.now)
    wanted_at = models.DateTimeField(default=timezone.now)
    up_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True, help_text="When OSCARS ends it, unless it is extended.")
    ended_at = models.DateTimeField(null=True, help_text="When OSCARS was known to hold nothing of it.")

    @property
    def description(self) -> str:
        return f"Intershot {self.circuit} {self.uuid.hex}"
