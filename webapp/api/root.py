"""Gathers the routers. A new one is a module and a line here."""

from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger

from webapp.analyses.editing import ClashError
from webapp.api import access, analyses, runs, shots, system, timing
from webapp.api.common import VIEWER, refusing_unknown_parameters
from webapp.errors import answer_to, refusal


class _Docs(Swagger):
    template = "api/docs.html"


api = NinjaAPI(
    title="Intershot",
    version="1",
    description="Send Authorization: Bearer TOKEN. Lists give items, newest first, and the next page.",
    urls_namespace="api",
    auth=VIEWER,
    docs=_Docs(settings={"validatorUrl": None, "defaultModelsExpandDepth": 0}),
)
api.add_decorator(refusing_unknown_parameters)
for router in (shots.router, runs.router, analyses.router, timing.router, system.router, access.router):
    api.add_router("", router)


def _answer(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    if isinstance(error, ClashError):
        return refusal(request, 409, str(error))
    if isinstance(error, Exception) and (response := answer_to(request, error)):
        return response
    raise error


for kind in (Exception, Http404):
    api.add_exception_handler(kind, _answer)
