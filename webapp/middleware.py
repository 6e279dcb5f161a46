"""What holds for every request and response."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpResponse

from webapp.access.callers import NOBODY
from webapp.request import API, Request

# Plotly and Swagger UI write style elements, and bars have their lengths in style attributes.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; frame-ancestors 'none'"
)


class Middleware:
    def __init__(self, get_response: Callable[[Request], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Request) -> HttpResponse:
        return self.get_response(request)


class Conventions(Middleware):
    def __call__(self, request: Request) -> HttpResponse:
        request.facility, request.caller = settings.FACILITY, NOBODY
        request.get_host()  # Django checks the Host header only when asked for it.
        # A trailing slash makes no difference. A redirect would cost scripts their body or their token.
        path = request.path_info.rstrip("/")
        request.path_info = f"{path}/" if f"{path}/" in ("/", API) else path
        response = self.get_response(request)
        response.setdefault("Content-Security-Policy", _POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response
