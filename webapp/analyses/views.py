"""The list of analyses, and an analysis's form with its buttons."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from pydantic import BaseModel

from connectors.errors import IntershotError
from intershot.ledger.models import Pause, Shot
from intershot.ledger.versions import standing_version
from webapp.access.gate import needs
from webapp.access.roles import Role
from webapp.analyses import editing, trial
from webapp.analyses.drafts import Draft
from webapp.analyses.form import SettingsForm
from webapp.inputs import Label, Note, read
from webapp.models import Preset
from webapp.request import Request
from webapp.runs import operations
from webapp.runs.files import zipped

FormAction = Callable[[Request, SettingsForm, Draft], HttpResponse]


class _Start(BaseModel):
    preset: int | None = None
    version: int | None = None
    shot: int | None = None


class Edit(BaseModel):
    base: int
    """The version that stood when the page was made."""


class _Noted(BaseModel):
    note: Note = ""


class _Shot(BaseModel):
    shot: int


class _Named(BaseModel):
    preset_name: Label


@needs(Role.VIEWER)
@require_safe
def analyses(request: Request) -> HttpResponse:
    facility, pauses = request.facility, Pause.objects.in_bulk()
    listed = [
        (name, each, facility.result_tree(name), standing_version(name), pauses.get(name))
        for name, each in facility.analyses.items()
    ]
    return render(request, "analyses/list.html", {"analyses": listed})


@needs(Role.VIEWER)
@require_safe
def analysis(request: Request, name: str) -> HttpResponse:
    """The form holds the standing settings, or those of a preset or an older version."""
    base, start = standing_version(editing.known(request.facility, name)), read(_Start, request.GET)
    draft, source = Draft.of(base), ""
    if start.preset is not None:
        preset = editing.find_preset(name, start.preset)
        draft, source = Draft(preset.values, base.sites, base.enabled), f"the preset {preset.name}"
    elif start.version is not None:
        draft, source = Draft.of(editing.find_version(name, start.version)), f"version {start.version}"
    last = Shot.objects.exclude(pulse_at=None).order_by("pulse_at").values_list("number", flat=True).last()
    form = SettingsForm.showing(request.facility, base, draft)
    return _page(request, form, source=source, shot=start.shot or last, asked_shot=start.shot)


def _page(request: Request, form: SettingsForm, status: int = 200, **context: Any) -> HttpResponse:
    name = form.base.analysis
    context |= {
        "name": name,
        "form": form,
        "typed": request.POST,
        "presets": Preset.objects.filter(analysis=name).defer("values"),
    }
    return render(request, "analyses/form.html", context, status=status)


def _button(action: FormAction) -> Callable[[Request, str], HttpResponse]:
    """One of the form's buttons. Whatever goes wrong, the form comes back with all that was typed."""

    @needs(Role.PHYSICIST)
    @require_POST
    @wraps(action)
    def view(request: Request, name: str) -> HttpResponse:
        base = editing.find_version(editing.known(request.facility, name), read(Edit, request.POST).base)
        form = SettingsForm(request.facility, base, request.POST)
        if (draft := form.draft()) is None:
            return _page(request, form, 400, fault="Nothing was done: some settings need putting right.")
        try:
            return action(request, form, draft)
        except editing.ClashError as clash:
            form = SettingsForm.showing(request.facility, clash.theirs, clash.merged)
            form.mark(clash.clashes, clash.theirs)
            advice = "Nothing was saved. The form now has their changes and yours: check it, and save again."
            return _page(request, form, 409, fault=f"{clash} {advice}")
        except IntershotError as error:
            return _page(request, form, 400, fault=str(error))

    return view


@_button
def save(request: Request, form: SettingsForm, draft: Draft) -> HttpResponse:
    note = read(_Noted, request.POST).note
    return tell_of(request, editing.save(request.facility, form.base, draft, request.caller.name, note))


def tell_of(request: Request, saved: editing.Saved) -> HttpResponse:
    version, other = saved.version, saved.merged_with
    if saved.is_new:
        shot = f"shot {saved.first_shot}" if saved.first_shot else "the next shot"
        kept = f" It keeps what {other.author} saved meanwhile, in version {other.number}." if other else ""
        messages.success(request, f"Saved version {version.number}. It first applies to {shot}.{kept}")
    else:
        messages.info(request, f"Nothing has changed, so version {version.number} still stands.")
    return redirect("analysis", version.analysis)


def _trial(request: Request, form: SettingsForm, draft: Draft) -> trial.Trial:
    return trial.try_settings(request.facility, form.base.analysis, draft, read(_Shot, request.POST).shot)


@_button
def try_on_shot(request: Request, form: SettingsForm, draft: Draft) -> HttpResponse:
    return _page(request, form, trial=trial.report(_trial(request, form, draft)))


@_button
def trial_files(request: Request, form: SettingsForm, draft: Draft) -> HttpResponse:
    tried = _trial(request, form, draft)
    return zipped(tried.pieces, f"{tried.shot}-{form.base.analysis}-trial")


@_button
def rerun(request: Request, form: SettingsForm, draft: Draft) -> HttpResponse:
    name, shots = form.base.analysis, request.POST.get("shots", "")
    standing = standing_version(name)
    is_other = (draft.values, draft.sites) != (standing.values, standing.sites)
    own = (draft.values, draft.sites) if is_other else (None, None)
    runs, absent = operations.start_runs(request.facility, shots, [name], request.caller.name, *own)
    messages.success(request, operations.started(runs, absent))
    if len({run.shot_id for run in runs}) == 1:
        return redirect("run", runs[-1].id)
    return redirect(f"{reverse('runs')}?analysis={name}")


@_button
def add_preset(request: Request, form: SettingsForm, draft: Draft) -> HttpResponse:
    name = read(_Named, request.POST).preset_name
    editing.add_preset(request.facility, form.base.analysis, name, draft.values, request.caller.name)
    messages.success(request, f"Kept these settings as the preset {name}. The analysis itself is unchanged.")
    return _page(request, form)


@needs(Role.PHYSICIST)
@require_POST
def delete_preset(request: Request, name: str, preset_id: int) -> HttpResponse:
    editing.delete_preset(preset := editing.find_preset(name, preset_id), request.caller.name)
    messages.success(request, f"Deleted the preset {preset.name}.")
    return redirect("analysis", name)
