"""A request, once it has passed our middleware."""

from django.http import HttpRequest

from intershot.facility.model import Facility
from webapp.access.callers import Caller

API = "/api/v1/"


class Request(HttpRequest):
    facility: Facility
    caller: Caller


def wants_json(request: HttpRequest) -> bool:
    return request.path_info.startswith((API, "/health", "/metrics"))
