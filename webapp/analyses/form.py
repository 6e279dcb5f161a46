"""An analysis's form. Its code's settings model decides the fields, and is the only judge of their values."""

from typing import Any, Self

from django.utils.datastructures import MultiValueDict
from pydantic import ValidationError

from intershot.facility.model import Facility
from intershot.ledger.models import SettingsVersion
from webapp.analyses import fields
from webapp.analyses.drafts import Difference, Draft
from webapp.analyses.schema import Setting, settings_of
from webapp.filters import plain

_VALUES = "values"


class SettingsForm:
    def __init__(self, facility: Facility, base: SettingsVersion, texts: fields.Texts) -> None:
        self.base = base
        self.texts = texts
        self.faults: fields.Faults = {}
        self._analysis = facility.analyses[base.analysis]
        self._model = self._analysis.bound_code.settings_model()
        self._settings = settings_of(self._model)

    @classmethod
    def showing(cls, facility: Facility, base: SettingsVersion, draft: Draft) -> Self:
        """Checked at once, since the set-up may have changed under an old version or a preset."""
        texts: fields.Texts = MultiValueDict(
            {"sites": draft.sites, "enabled": [fields.text_of(draft.enabled)]}
        )
        form = cls(facility, base, texts)
        fields.write(form._settings, _VALUES, draft.values, texts)
        form.draft()
        return form

    def draft(self) -> Draft | None:
        """None if there are `faults`."""
        self.faults.clear()
        sites = list(dict.fromkeys(site for site in self.texts.getlist("sites") if site))
        if not sites or not set(sites) <= set(self._analysis.sites):
            self.faults["sites"] = [f"Choose at least one of {', '.join(self._analysis.sites)}."]
        given = fields.read(self._settings, _VALUES, self.texts, self.faults)
        try:
            values = self._model.model_validate(given).model_dump(mode="json")
        except ValidationError as error:
            for fault in error.errors():
                name, entry = fields.field_at(self._settings, _VALUES, fault["loc"], self.texts)
                message = fault["msg"].removeprefix("Value error, ").rstrip(".")
                # A union gives a fault for each of its types, and a long list may give thousands.
                if name == _VALUES or name not in self.faults:
                    self.faults.setdefault(name, []).append(f"{entry}{message}.")
        return None if self.faults else Draft(self._in_base_order(values), sites, self.is_enabled)

    def _in_base_order(self, values: dict[str, Any]) -> dict[str, Any]:
        """Ticks have no order, so the same ticks are no change."""
        for key, setting in self._settings.members.items():
            before = self.base.values.get(key)
            if setting.kind == "choices" and isinstance(before, list) and set(before) == set(values[key]):
                values[key] = before
        return values

    def mark(self, clashes: list[Difference], theirs: SettingsVersion) -> None:
        for clash in clashes:
            name = clash.path[0]
            if name == _VALUES:
                name = fields.field_at(self._settings, _VALUES, tuple(clash.path[1:]), self.texts)[0]
            self.faults.setdefault(name, []).append(f"{theirs.author} set this to: {plain(clash.before)}.")

    @property
    def is_enabled(self) -> bool:
        return self.texts.get("enabled") == "true"

    @property
    def values(self) -> fields.Field:
        return fields.Field(self._settings, _VALUES, self.texts, self.faults)

    @property
    def sites(self) -> list[list[tuple[str, bool]]]:
        """For each place in the order of preference, the sites and which is chosen."""
        offered, chosen = self._analysis.sites, self.texts.getlist("sites")
        return [
            [(site, [site] == chosen[place : place + 1]) for site in offered] for place in range(len(offered))
        ]


def title_of(settings: Setting, path: list[str]) -> str:
    """What the form calls the setting at a difference's path, with its units."""
    if path[0] != _VALUES:
        return {"enabled": "Runs on each shot", "sites": "Sites"}[path[0]]
    titles, setting = [], settings
    for key in path[1:]:
        setting = setting.members.get(key) or Setting("json", key)
        titles.append(f"{setting.title} ({setting.units})" if setting.units else setting.title)
    return ": ".join(titles)
