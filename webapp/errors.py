"""Turns each kind of error into an answer that names its cause: a page, or JSON for a script."""

from http import HTTPStatus

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import DataError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme

from connectors.errors import IntershotError, PermanentError
from intershot.ledger.sync import LEDGER_DOWN
from webapp.middleware import Middleware
from webapp.request import wants_json


def refusal(request: HttpRequest, status: int, cause: str) -> HttpResponse:
    if wants_json(request):
        return JsonResponse({"detail": cause}, status=status)
    return render(request, "error.html", {"title": HTTPStatus(status).phrase, "cause": cause}, status=status)


def answer_to(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """None for an error that is our own fault."""
    if isinstance(error, Http404):
        return not_found(request, error)
    if isinstance(error, PermissionDenied):
        return refusal(request, 403, str(error))
    if isinstance(error, IntershotError):
        return refusal(request, 422 if isinstance(error, PermanentError) else 503, str(error))
    if isinstance(error, DataError | UnicodeEncodeError):
        return refusal(request, 400, "The request holds a character or a number that cannot be stored.")
    if isinstance(error, LEDGER_DOWN):
        return ledger_down(request)
    return None


def ledger_down(request: HttpRequest) -> HttpResponse:
    return refusal(request, 503, "The ledger's database is out of reach.")


def back(request: HttpRequest) -> HttpResponse:
    """To the page whose button was pressed."""
    page = request.headers.get("Referer", "")
    return HttpResponseRedirect(page if url_has_allowed_host_and_scheme(page, request.get_host()) else "/")


class ErrorPages(Middleware):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, IntershotError) and request.method == "POST" and not wants_json(request):
            messages.error(request, str(error))
            return back(request)
        return answer_to(request, error)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    is_explained = exception.args and isinstance(exception.args[0], str)
    return refusal(request, 404, str(exception) if is_explained else "There is nothing at this address.")


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal(request, 403, "That form has expired or came from another site. Go back and reload it.")


def our_fault(request: HttpRequest) -> HttpResponse:
    return refusal(request, 500, "Intershot made a mistake. The details are in logs/web.log.")
