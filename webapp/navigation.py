"""What the frame around every page needs. A new section is one line here and one in `urls.py`."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from webapp.access.callers import NOBODY
from webapp.access.roles import Role

TABS = [
    ("Control room", "control-room", Role.WALL),
    ("Runs", "runs", Role.VIEWER),
    ("Analyses", "analyses", Role.VIEWER),
    ("Timing", "timing", Role.VIEWER),
    ("Network", "network", Role.VIEWER),
    ("Audit", "audit", Role.OPERATOR),
    ("People", "people", Role.ADMIN),
    ("API", "api:openapi-view", Role.VIEWER),
]


def frame(request: HttpRequest) -> dict[str, Any]:
    caller = getattr(request, "caller", NOBODY)
    section = request.path.split("/")[1]
    tabs = [(label, reverse(name)) for label, name, role in TABS if caller.role >= role]
    return {
        "facility": settings.FACILITY,
        "caller": caller,
        "tabs": [(label, url, url.split("/")[1] == section) for label, url in tabs],
        "acts_as": {role.label: caller.role >= role for role in Role},
    }
