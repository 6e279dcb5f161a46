"""The control room, its stream, and the operators' switches."""

from django.contrib import messages
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST, require_safe

from connectors.errors import TransientError
from intershot.ledger import actions
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.control_room.broadcast import MOST_SCREENS, broadcast_for
from webapp.errors import back
from webapp.request import Request


@needs(Role.WALL)
@require_safe
def control_room(request: Request) -> HttpResponse:
    frame = broadcast_for(request.facility).regions.render()
    is_wall = request.caller.role == Role.WALL or "wall" in request.GET
    return render(request, "control_room/page.html", {"frame": frame, "is_wall": is_wall})


@needs(Role.WALL)
@require_GET
def live(request: Request) -> StreamingHttpResponse:
    broadcast = broadcast_for(request.facility)
    if broadcast.screens >= MOST_SCREENS:
        raise TransientError(f"{MOST_SCREENS} screens are open, which is the limit.")
    if not connection.in_atomic_block:
        connection.close()  # Django would keep it for as long as the stream lasts.
    unbuffered = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(broadcast.stream(), content_type="text/event-stream", headers=unbuffered)


@needs(Role.OPERATOR)
@require_POST
def pause(request: Request, name: str, paused: bool) -> HttpResponse:
    actions.pause(request.facility, [name], request.caller.name, paused)
    news = f"Paused {name}: runs that have not fetched yet will wait." if paused else f"Resumed {name}."
    messages.success(request, news)
    return back(request)


@needs(Role.OPERATOR)
@require_POST
def pin(request: Request, shot: int, pinned: bool) -> HttpResponse:
    actions.pin(shot, request.caller.name, pinned)
    messages.success(
        request, f"Pinned shot {shot}: its runs go first." if pinned else f"Unpinned shot {shot}."
    )
    return back(request)
