"""Versions of an analysis's settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from connectors.config import Config
from connectors.errors import PermanentError
from intershot.facility.faults import fault_lines
from intershot.facility.model import Facility
from intershot.ledger.models import SettingsVersion
from intershot.ledger.sync import locked, wake

FACILITY_FILE = "facility file"


def standing_version(analysis: str) -> SettingsVersion:
    """The version that a run binds if it fetches now."""
    version = SettingsVersion.objects.filter(analysis=analysis, standing=True).order_by("number").last()
    if version is None:
        raise PermanentError(f"The ledger does not know {analysis} yet; restart `intershot up` to add it.")
    return version


def checked_settings(facility: Facility, analysis: str, values: Mapping[str, Any]) -> Config:
    model: type[Config] = facility.analysis(analysis).bound_code.settings_model()
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(fault_lines(error, values))
        raise PermanentError(f"These settings do not suit {analysis}: {faults}") from None


def checked_sites(facility: Facility, analysis: str, sites: Sequence[str]) -> list[str]:
    allowed = facility.analysis(analysis).sites
    if not sites or not set(sites) <= set(allowed):
        raise PermanentError(f"{analysis} needs one or more of the sites {', '.join(allowed)}, and no other.")
    return list(dict.fromkeys(sites))


def add_version(
    analysis: str,
    values: Mapping[str, Any],
    sites: Sequence[str],
    author: str,
    *,
    enabled: bool = True,
    standing: bool = True,
    note: str = "",
) -> SettingsVersion:
    with locked(f"settings {analysis}"):
        version = SettingsVersion.objects.create(
            analysis=analysis,
            number=SettingsVersion.objects.filter(analysis=analysis).count() + 1,
            values=values,
            sites=list(sites),
            enabled=enabled,
            standing=standing,
            author=author,
            note=note,
        )
    wake()
    return version


def adopt_facility_file(facility: Facility) -> None:
    """Make a version of each analysis that is new in the file, or whose settings there were edited."""
    for name, analysis in facility.analyses.items():
        with locked(f"settings {name}"):
            last = (
                SettingsVersion.objects.filter(analysis=name, author=FACILITY_FILE).order_by("number").last()
            )
            in_file = (analysis.settings, list(analysis.sites), analysis.enabled)
            if last is None or (last.values, last.sites, last.enabled) != in_file:
                add_version(name, analysis.settings, analysis.sites, FACILITY_FILE, enabled=analysis.enabled)


def sites_of(facility: Facility, version: SettingsVersion) -> list[str]:
    """The version's sites that the facility file still allows; failing that, the file's own."""
    allowed = facility.analyses[version.analysis].sites
    return [site for site in version.sites if site in allowed] or list(allowed)
