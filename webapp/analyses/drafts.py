"""All that a physicist chooses for an analysis, and how two such choices differ or combine."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from intershot.facility.model import Facility
from intershot.ledger.models import SettingsVersion
from intershot.ledger.versions import checked_settings, checked_sites

_ABSENT = object()


@dataclass(frozen=True)
class Draft:
    values: Mapping[str, Any]
    sites: list[str]
    enabled: bool

    @classmethod
    def of(cls, version: SettingsVersion) -> "Draft":
        return cls(version.values, version.sites, version.enabled)

    def checked(self, facility: Facility, analysis: str) -> "Draft":
        values = checked_settings(facility, analysis, self.values).model_dump(mode="json")
        return Draft(values, checked_sites(facility, analysis, self.sites), self.enabled)


class Difference(BaseModel):
    path: list[str]
    """`enabled`, `sites`, or `values` and the keys below it."""
    before: Any
    after: Any


def differences(before: Draft, after: Draft) -> list[Difference]:
    return list(_differences([], vars(before), vars(after)))


def _differences(path: list[str], before: Any, after: Any) -> Iterator[Difference]:
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _differences([*path, key], before.get(key), after.get(key))
    elif before != after:
        yield Difference(path=path, before=before, after=after)


def merge(base: Draft, mine: Draft, theirs: Draft) -> tuple[Draft, list[Difference]]:
    """Both people's changes to `base`. Where they clash mine is kept, and given as from theirs to mine."""
    clashes: list[Difference] = []
    return Draft(**_merge([], [vars(base), vars(mine), vars(theirs)], clashes)), clashes


def _merge(path: list[str], sides: list[Any], clashes: list[Difference]) -> Any:
    base, mine, theirs = sides
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    if all(isinstance(each, Mapping) for each in sides):
        merged = {
            key: _merge([*path, key], [side.get(key, _ABSENT) for side in sides], clashes)
            for key in {**theirs, **mine}
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    before, after = (None if each is _ABSENT else each for each in (theirs, mine))
    clashes.append(Difference(path=path, before=before, after=after))
    return mine
