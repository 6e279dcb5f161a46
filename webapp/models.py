"""The web application's own tables. They share the ledger's database."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

from webapp.access.roles import Role


class Account(AbstractBaseUser):
    """A person, who logs in with a password or through the OpenID provider."""

    USERNAME_FIELD = "name"

    name = models.CharField(max_length=150, unique=True)
    role = models.IntegerField(choices=Role.choices, default=Role.NONE)
    openid = models.TextField(null=True, unique=True, help_text="The issuer and the subject.")

    objects = BaseUserManager["Account"]()


class Token(models.Model):
    """What a script or a wall screen shows in place of a login. Only its digest is kept."""

    name = models.TextField()
    digest = models.TextField(unique=True)
    role = models.IntegerField(choices=Role.choices)
    owner = models.ForeignKey(Account, models.CASCADE, null=True, help_text="Null: the facility's own.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)


class Preset(models.Model):
    """Settings kept under a name, to fill the form with."""

    analysis = models.TextField()
    name = models.TextField()
    values = models.JSONField()
    author = models.TextField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["analysis", "name"], name="one_preset")]


class Notice(models.Model):
    """A destination has been told of an alert, and is yet to be told that it has cleared."""

    destination = models.TextField()
    part = models.TextField()
    cause = models.TextField()
