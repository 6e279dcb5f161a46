"""A signal that several analyses want of a shot is read by the first, and left in the spool for the rest.

A shared value is filed under all that was known of the shot just before it was read. So a run finds it only
if nothing has been announced since, and could as well have read it at that moment itself.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping
from contextlib import ExitStack, suppress
from hashlib import sha256

from codes.protocol import Source
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal
from intershot.ledger.models import Run, Shot
from intershot.ledger.phases import announced
from intershot.ledger.sync import try_lock, unlock
from intershot.ledger.versions import checked_settings, standing_version
from intershot.mdsplus import Request
from intershot.stages.hold import Hold
from intershot.stages.readers import Readers
from intershot.stages.spool import Kept

_POLL_S = 0.005
_PATIENCE_S = 10
"""How long to wait for another run's read, whose process may be frozen."""

Groups = dict[str, dict[str, str]]
"""By the name of a file, the signals in it: each one's key there, by our own name for it."""


class SharedReading:
    """Make it while the run waits: it looks up what the others want, and connects."""

    def __init__(self, hold: Hold, readers: Readers) -> None:
        self._hold, self._readers = hold, readers
        self._folder = hold.facility.home / "spool" / "shared"
        self._wanted_by: dict[Hashable, set[str]] = defaultdict(set)
        run, mdsplus = hold.run, hold.facility.mdsplus
        own = self._sources_of(run).values()
        readers.connect_early(
            Counter(mdsplus.name_of(mdsplus.results if s.analysis else s.server) for s in own)
        )
        # A run is repeated because the data has changed, often without a word.
        if run.origin == Run.Origin.SHOT and not run.retried_at:
            siblings = Run.objects.filter(shot=run.shot_id, arming=run.arming, origin=Run.Origin.SHOT)
            for sibling in siblings.filter(analysis__in=list(hold.facility.analyses)):
                for source in own if sibling.id == run.id else self._sources_of(sibling).values():
                    self._wanted_by[self._identity(sibling.analysis, source)].add(sibling.analysis)
            self._remove_old_files()

    def read(
        self, sources: Mapping[str, Source], requests: Mapping[str, Request]
    ) -> dict[str, Signal | Missing]:
        groups = self._groups(sources, requests)
        shared = {name for names in groups.values() for name in names}
        signals = self._take_or_read(groups, requests)
        signals |= self._readers.read(_without(requests, shared))
        give_up_at = time.monotonic() + _PATIENCE_S
        while groups and time.monotonic() < give_up_at:
            signals |= self._take_or_read(groups, requests)
            time.sleep(_POLL_S if groups else 0)
        return signals | self._readers.read(_without(requests, signals))

    def _take_or_read(self, groups: Groups, requests: Mapping[str, Request]) -> dict[str, Signal | Missing]:
        """Deals with each group that no other run is reading, and removes it from `groups`."""
        signals: dict[str, Signal | Missing] = {}
        ours: Groups = {}
        with ExitStack() as locks:
            for file in [file for file in groups if try_lock(file)]:
                locks.callback(unlock, file)
                keys = groups.pop(file)
                if (kept := self._load(file)) is None:
                    ours[file] = keys
                else:
                    signals |= {name: kept[key] for name, key in keys.items() if key in kept}
            signals |= self._readers.read({name: requests[name] for keys in ours.values() for name in keys})
            for file, keys in ours.items():
                # What is missing may be there by the time that the next run looks.
                found = {key: each for name, key in keys.items() if isinstance(each := signals[name], Signal)}
                Kept[dict[str, Signal]](self._folder / file).save(found)
        return signals

    def _groups(self, sources: Mapping[str, Source], requests: Mapping[str, Request]) -> Groups:
        """Signals that the same analyses want share a file, which each of them names alike."""
        run = self._hold.run
        audiences = {name: self._wanted_by[self._identity(run.analysis, sources[name])] for name in requests}
        least = 1 if self._hold.analysis.race else 2
        if not (shared := [name for name, audience in audiences.items() if len(audience) >= least]):
            return {}
        shot = Shot.objects.get(number=run.shot_id)
        phases = sorted(announced(shot))
        keys: dict[frozenset[str], dict[str, str]] = defaultdict(dict)
        for name in shared:
            source, request = sources[name], requests[name]
            is_final = source.analysis or source.final_after in phases
            known = source.final_after if is_final else (phases, sorted(run.upstream.items()))
            what = (request.server, request.tree, request.pulse, source.expression, source.axes)
            keys[frozenset(audiences[name])][name] = repr((what, shot.armed_at, known))
        return {sha256(repr(sorted({*each.values()})).encode()).hexdigest(): each for each in keys.values()}

    def _identity(self, analysis: str, source: Source) -> Hashable:
        """Analyses with different upstream results never know the same, so only final values join them."""
        facility = self._hold.facility
        place = source.analysis or (
            facility.mdsplus.name_of(source.server),
            source.tree or facility.mdsplus.tree,
        )
        after = source.analysis or source.final_after or frozenset(facility.upstream_of(analysis))
        return place, source.expression, source.axes, after

    def _sources_of(self, run: Run) -> Mapping[str, Source]:
        facility = self._hold.facility
        try:
            values = (run.settings or standing_version(run.analysis)).values
            settings = checked_settings(facility, run.analysis, values)
            return facility.analyses[run.analysis].bound_code.sources(settings)
        except PermanentError:  # That run will say so itself.
            return {}

    def _load(self, file: str) -> dict[str, Signal] | None:
        with suppress(FileNotFoundError):
            if self._is_fresh((self._folder / file).stat().st_mtime):
                return Kept[dict[str, Signal]](self._folder / file).load()
        return None

    def _remove_old_files(self) -> None:
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if not self._is_fresh(path.stat().st_mtime):
                    path.unlink()

    def _is_fresh(self, written_at: float) -> bool:
        return time.time() - written_at < self._hold.facility.cycle_s


def _without(requests: Mapping[str, Request], names: Container[str]) -> dict[str, Request]:
    return {name: request for name, request in requests.items() if name not in names}
