"""Saves, reverts and presets. The form and the API come through here, and are audited."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import Http404

from connectors.errors import PermanentError
from intershot.facility.model import Facility
from intershot.ledger.models import Audit, Run, SettingsVersion, Shot
from intershot.ledger.sync import locked
from intershot.ledger.versions import add_version, checked_settings, standing_version
from webapp.analyses.drafts import Difference, Draft, differences, merge
from webapp.filters import plain
from webapp.models import Preset

MOST_PRESETS = 100
_AUDITED_CHARACTERS = 500


class ClashError(PermanentError):
    """Someone else saved first, and the two edits do not go together. Nothing was saved."""

    def __init__(self, cause: str, theirs: SettingsVersion, merged: Draft, clashes: list[Difference]) -> None:
        super().__init__(f"{theirs.author} saved version {theirs.number} meanwhile. {cause}")
        self.theirs, self.merged, self.clashes = theirs, merged, clashes


@dataclass(frozen=True)
class Saved:
    version: SettingsVersion
    is_new: bool
    """False if the settings already stood like this."""
    first_shot: int | None
    """None before the first shot ever."""
    merged_with: SettingsVersion | None = None


def known(facility: Facility, analysis: str) -> str:
    if analysis not in facility.analyses:
        raise Http404(f"There is no analysis {analysis}; {facility.name} has {', '.join(facility.analyses)}.")
    return analysis


def versions(analysis: str) -> QuerySet[SettingsVersion]:
    """Each with `first_shot`, that of the first run to use it."""
    first = Run.objects.filter(settings=OuterRef("id")).order_by("id").values("shot")[:1]
    return SettingsVersion.objects.filter(analysis=analysis).annotate(first_shot=Subquery(first))


def find_version(analysis: str, number: int) -> SettingsVersion:
    if version := versions(analysis).filter(number=number).first():
        return version
    raise Http404(f"{analysis} has no settings version {number}.")


def stood_before(version: SettingsVersion) -> SettingsVersion | None:
    earlier = versions(version.analysis).filter(standing=True, number__lt=version.number)
    return earlier.order_by("number").last()


def save(facility: Facility, base: SettingsVersion, draft: Draft, by: str, note: str = "") -> Saved:
    """Save an edit of `base`. What others have saved since is kept, unless it clashes."""
    analysis = base.analysis
    draft = draft.checked(facility, analysis)
    with locked(f"settings {analysis}"):
        standing = standing_version(analysis)
        if standing != base:
            draft = _merged(facility, base, draft, standing)
        if not (changes := differences(Draft.of(standing), draft)):
            return Saved(standing, False, _first_shot(standing))
        version = add_version(analysis, draft.values, draft.sites, by, enabled=draft.enabled, note=note)
        told = "; ".join(f"{name_of(c)} {plain(c.before)} → {plain(c.after)}" for c in changes)
        subject = f"{analysis} version {version.number}: {told}"[:_AUDITED_CHARACTERS]
        Audit.objects.create(who=by, action="save settings", subject=subject)
    return Saved(version, True, _first_shot(version), None if standing == base else standing)


def name_of(difference: Difference) -> str:
    return ".".join(difference.path).removeprefix("values.")


def _merged(facility: Facility, base: SettingsVersion, mine: Draft, theirs: SettingsVersion) -> Draft:
    merged, clashes = merge(Draft.of(base), mine, Draft.of(theirs))
    if clashes:
        raise ClashError(f"You both changed {', '.join(map(name_of, clashes))}.", theirs, merged, clashes)
    try:
        return merged.checked(facility, base.analysis)
    except PermanentError as error:
        raise ClashError(f"Your changes and theirs do not go together. {error}", theirs, merged, []) from None


def _first_shot(version: SettingsVersion) -> int | None:
    """The earliest shot whose run has yet to fetch, else the next shot."""
    waiting = Run.objects.filter(analysis=version.analysis, live=True, state__in=Run.OPEN)
    # Locked, so as to wait for a run that is binding the earlier version at this moment.
    unbound = waiting.filter(Q(settings=None) | Q(settings=version)).select_for_update(
        no_key=True, of=["self"]
    )
    with transaction.atomic():
        if shots := list(unbound.order_by("id").values_list("shot", flat=True)):
            return min(shots)
    if not (last := Shot.objects.exclude(armed_at=None).order_by("armed_at").last()):
        return None
    return last.number if last.aborted_at and not last.pulse_at else last.number + 1


def revert(facility: Facility, to: SettingsVersion, base: SettingsVersion, by: str) -> Saved:
    """History is never rewritten: the old settings become a new version."""
    return save(facility, base, Draft.of(to), by, f"Reverts to version {to.number}.")


def add_preset(facility: Facility, analysis: str, name: str, values: Mapping[str, Any], by: str) -> Preset:
    values = checked_settings(facility, analysis, values).model_dump(mode="json")
    presets = Preset.objects.filter(analysis=analysis)
    with locked(f"settings {analysis}"):
        if presets.filter(name=name).exists():
            raise PermanentError(
                f"There is already a preset {name}; choose another name, or delete it first."
            )
        if presets.count() >= MOST_PRESETS:
            raise PermanentError(f"{analysis} has {MOST_PRESETS} presets, which is the limit.")
        preset = Preset.objects.create(analysis=analysis, name=name, values=values, author=by)
    Audit.objects.create(who=by, action="add preset", subject=f"{name} of {analysis}")
    return preset


def find_preset(analysis: str, preset_id: int) -> Preset:
    if preset := Preset.objects.filter(analysis=analysis, id=preset_id).first():
        return preset
    raise Http404(f"{analysis} has no preset {preset_id}.")


def delete_preset(preset: Preset, by: str) -> None:
    preset.delete()
    Audit.objects.create(who=by, action="delete preset", subject=f"{preset.name} of {preset.analysis}")
