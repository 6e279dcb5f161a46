"""Analyses: their settings, versions, presets and trials, and pausing them."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import Field

from intershot.ledger import actions
from intershot.ledger.models import Pause, SettingsVersion
from intershot.ledger.versions import sites_of, standing_version
from webapp.analyses import editing, trial
from webapp.analyses.drafts import Difference, Draft, differences
from webapp.api.common import OPERATOR, PHYSICIST, Listed, Row
from webapp.inputs import Body, Label, Note
from webapp.models import Preset
from webapp.paging import Window, page_of
from webapp.request import Request
from webapp.runs.files import zipped

router = Router(tags=["analyses"])


class VersionOut(Row):
    number: int
    values: dict[str, Any]
    sites: list[str]
    enabled: bool
    standing: bool
    """False for one that was made for a re-run alone."""
    author: str
    note: str
    created_at: datetime
    first_shot: int | None = None
    """That of the first run to use it; after saving, the shot that it first applies to."""


class AnalysisOut(Row):
    name: str
    code: str
    tree: str
    sites: list[str]
    """Those that its settings may choose."""
    paused: bool
    settings: VersionOut


class PresetOut(Row):
    id: int
    name: str
    values: dict[str, Any]
    author: str


class Changes(Body):
    values: dict[str, Any] = Field(default={}, description="The settings to change; the others stay.")

    def applied_to(self, request: Request, base: SettingsVersion) -> Draft:
        return Draft(base.values | self.values, sites_of(request.facility, base), base.enabled)


class Based(Body):
    base: int | None = Field(default=None, description="The version that you read; by default the standing.")

    def version(self, request: Request, name: str) -> SettingsVersion:
        return _standing(request, name) if self.base is None else _version(request, name, self.base)


class Edit(Changes, Based):
    sites: list[str] | None = None
    enabled: bool | None = None
    note: Note = ""


class NewPreset(Changes):
    name: Label


class NewTrial(Changes):
    shot: int

    def tried(self, request: Request, name: str) -> trial.Trial:
        draft = self.applied_to(request, _standing(request, name))
        return trial.try_settings(request.facility, name, draft, self.shot)


def _standing(request: Request, name: str) -> SettingsVersion:
    return editing.find_version(name, standing_version(editing.known(request.facility, name)).number)


def _version(request: Request, name: str, number: int) -> SettingsVersion:
    return editing.find_version(editing.known(request.facility, name), number)


def _saved(saved: editing.Saved) -> VersionOut:
    return VersionOut.model_validate(saved.version).model_copy(update={"first_shot": saved.first_shot})


@router.get("/analyses", response=Listed[AnalysisOut])
def list_analyses(request: Request) -> Listed[AnalysisOut]:
    return Listed(items=[get_analysis(request, name) for name in request.facility.analyses])


@router.get("/analyses/{name}", response=AnalysisOut)
def get_analysis(request: Request, name: str) -> AnalysisOut:
    settings, analysis = VersionOut.model_validate(_standing(request, name)), request.facility.analyses[name]
    return AnalysisOut(
        name=name,
        code=analysis.code,
        tree=request.facility.result_tree(name),
        sites=list(analysis.sites),
        paused=Pause.objects.filter(analysis=name).exists(),
        settings=settings,
    )


@router.post("/analyses/{name}/pause", response=AnalysisOut, auth=OPERATOR)
def pause_analysis(request: Request, name: str) -> AnalysisOut:
    """Runs that have not fetched yet will wait."""
    actions.pause(request.facility, [editing.known(request.facility, name)], request.caller.name)
    return get_analysis(request, name)


@router.post("/analyses/{name}/resume", response=AnalysisOut, auth=OPERATOR)
def resume_analysis(request: Request, name: str) -> AnalysisOut:
    actions.pause(request.facility, [editing.known(request.facility, name)], request.caller.name, False)
    return get_analysis(request, name)


@router.get("/analyses/{name}/schema")
def get_schema(request: Request, name: str) -> dict[str, Any]:
    """The JSON schema of the settings' `values`, with units, help and limits."""
    code = request.facility.analyses[editing.known(request.facility, name)].bound_code
    return dict(code.settings_model().model_json_schema())


@router.get("/analyses/{name}/settings", response=VersionOut)
def get_settings(request: Request, name: str) -> SettingsVersion:
    return _standing(request, name)


@router.patch("/analyses/{name}/settings", response=VersionOut, auth=PHYSICIST)
def save_settings(request: Request, name: str, edit: Edit) -> VersionOut:
    """Make a version. What others have saved since `base` is kept; if it clashes, the answer is 409."""
    base = edit.version(request, name)
    draft = edit.applied_to(request, base)
    draft = replace(draft, **edit.model_dump(include={"sites", "enabled"}, exclude_none=True))
    return _saved(editing.save(request.facility, base, draft, request.caller.name, edit.note))


@router.get("/analyses/{name}/versions", response=Listed[VersionOut])
def list_versions(request: Request, name: str, window: Query[Window]) -> object:
    return page_of(request, editing.versions(editing.known(request.facility, name)), window)


@router.get("/analyses/{name}/versions/{int:number}", response=VersionOut)
def get_version(request: Request, name: str, number: int) -> SettingsVersion:
    return _version(request, name, number)


@router.get("/analyses/{name}/versions/{int:number}/differences", response=Listed[Difference])
def get_differences(
    request: Request, name: str, number: int, against: int | None = None
) -> Listed[Difference]:
    """By default against the version that stood before it."""
    version = _version(request, name, number)
    before = editing.stood_before(version) if against is None else _version(request, name, against)
    return Listed(items=differences(Draft.of(before or version), Draft.of(version)))


@router.post("/analyses/{name}/versions/{int:number}/revert", response=VersionOut, auth=PHYSICIST)
def revert_settings(request: Request, name: str, number: int, based: Query[Based]) -> VersionOut:
    """Make a new version with this one's settings."""
    to, base = _version(request, name, number), based.version(request, name)
    return _saved(editing.revert(request.facility, to, base, request.caller.name))


@router.get("/analyses/{name}/presets", response=Listed[PresetOut])
def list_presets(request: Request, name: str) -> object:
    return {"items": list(Preset.objects.filter(analysis=editing.known(request.facility, name)))}


@router.post("/analyses/{name}/presets", response={201: PresetOut}, auth=PHYSICIST)
def add_preset(request: Request, name: str, new: NewPreset) -> Status[Preset]:
    values = new.applied_to(request, _standing(request, name)).values
    return Status(201, editing.add_preset(request.facility, name, new.name, values, request.caller.name))


@router.delete("/analyses/{name}/presets/{int:preset_id}", response={204: None}, auth=PHYSICIST)
def delete_preset(request: Request, name: str, preset_id: int) -> Status[None]:
    editing.delete_preset(editing.find_preset(name, preset_id), request.caller.name)
    return Status(204, None)


@router.post("/analyses/{name}/trial", response=trial.TrialReport, auth=PHYSICIST)
def try_on_shot(request: Request, name: str, new: NewTrial) -> trial.TrialReport:
    """Fetch and prepare a shot with these settings. Nothing is submitted or saved."""
    return trial.report(new.tried(request, name))


@router.post("/analyses/{name}/trial.zip", auth=PHYSICIST)
def get_trial_files(request: Request, name: str, new: NewTrial) -> HttpResponse:
    """The same trial's generated files."""
    return zipped(new.tried(request, name).pieces, f"{new.shot}-{name}-trial")
