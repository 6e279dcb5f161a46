"""Every address."""

from secrets import compare_digest

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import re_path

from intershot.ledger.models import Run, Shot
from intershot.ledger.summaries import summary, with_details
from intershot.local.web import demo_token_file


def serve(request: HttpRequest, listing: str = "") -> HttpResponse:
    token = request.GET.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
    path = demo_token_file(settings.FACILITY)
    if not (path.exists() and compare_digest(token.encode(), path.read_bytes())):
        return HttpResponse(status=401)
    runs = [summary(run).model_dump(mode="json") for run in with_details(Run.objects.order_by("-id"))[:100]]
    if listing:
        items = runs if listing == "runs" else list(Shot.objects.order_by("-number").values()[:100])
        return JsonResponse({"items": items})
    return render(request, "runs.html", {"runs": runs})


urlpatterns = [re_path(r"^$", serve), re_path(r"^api/v1/(?P<listing>runs|shots)/?$", serve)]
