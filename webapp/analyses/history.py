"""An analysis's versions: their list, what each changed, and going back to one."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe
from pydantic import BaseModel

from intershot.ledger.models import SettingsVersion
from intershot.ledger.versions import standing_version
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.analyses import editing
from webapp.analyses.drafts import Difference, Draft, differences
from webapp.analyses.form import title_of
from webapp.analyses.schema import Setting, settings_of
from webapp.analyses.views import Edit, tell_of
from webapp.inputs import read
from webapp.paging import Window, page_of
from webapp.request import Request


class _Against(BaseModel):
    against: int | None = None


@needs(Role.VIEWER)
@require_safe
def history(request: Request, name: str) -> HttpResponse:
    page = page_of(
        request, editing.versions(editing.known(request.facility, name)), read(Window, request.GET)
    )
    settings, entries = _settings(request, name), []
    before = editing.stood_before(page.items[-1]) if page.items else None
    for version in reversed(page.items):
        entries.append((version, _changes(settings, before, version)))
        before = version if version.standing else before
    context = {"name": name, "page": page, "entries": entries[::-1], "standing": standing_version(name)}
    return render(request, "analyses/history.html", context)


@needs(Role.VIEWER)
@require_safe
def version(request: Request, name: str, number: int) -> HttpResponse:
    shown = editing.find_version(editing.known(request.facility, name), number)
    wish = read(_Against, request.GET).against
    against = editing.stood_before(shown) if wish is None else editing.find_version(name, wish)
    settings = _settings(request, name)
    context = {
        "name": name,
        "version": shown,
        "against": against,
        "changes": _changes(settings, against, shown),
        "values": [
            (title_of(settings, ["values", key]), shown.values.get(key))
            for key in {**settings.members, **shown.values}
        ],
        "standing": standing_version(name),
    }
    return render(request, "analyses/version.html", context)


@needs(Role.PHYSICIST)
@require_POST
def revert(request: Request, name: str, number: int) -> HttpResponse:
    to = editing.find_version(editing.known(request.facility, name), number)
    base = editing.find_version(name, read(Edit, request.POST).base)
    return tell_of(request, editing.revert(request.facility, to, base, request.caller.name))


def _settings(request: Request, name: str) -> Setting:
    return settings_of(request.facility.analyses[name].bound_code.settings_model())


def _changes(
    settings: Setting, before: SettingsVersion | None, after: SettingsVersion
) -> list[tuple[str, Difference]]:
    found = differences(Draft.of(before), Draft.of(after)) if before else []
    return [(title_of(settings, difference.path), difference) for difference in found]
