"""Each role may do all that those before it may."""

from django.db import models


class Role(models.IntegerChoices):
    NONE = 0, "none"
    WALL = 1, "wall"
    VIEWER = 2, "viewer"
    PHYSICIST = 3, "physicist"
    OPERATOR = 4, "operator"
    ADMIN = 5, "admin"

    @classmethod
    def named(cls, name: str) -> "Role":
        return cls[name.upper()]
