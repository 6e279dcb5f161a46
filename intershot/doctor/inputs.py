"""Reads a past shot as the listener and the runs would, and prepares each analysis's files from it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from django.db import ProgrammingError

from codes.errors import NothingToAnalyseError
from codes.protocol import Signals, Source
from connectors.config import Config
from connectors.errors import IntershotError, NeedsPersonError, PermanentError
from connectors.findings import Finding
from connectors.signals import Missing
from intershot.doctor.guard import findings_of
from intershot.facility.model import Facility
from intershot.ledger.models import Run, Shot
from intershot.ledger.sync import LEDGER_DOWN
from intershot.ledger.versions import checked_settings, standing_version
from intershot.mdsplus import Servers
from intershot.stages.fetch import fetch
from intershot.stages.rehearsal import rehearsal_context

_SHOTS_BACK = 20
_NO_LEDGER = (*LEDGER_DOWN, ProgrammingError)  # The database's own check tells of that.
_NO_SUCH_NODE = "-NNF,"
_OR_ANOTHER = "or name a sounder shot by --shot."


def check_inputs(facility: Facility, shot: int | None) -> Iterator[Finding]:
    tree = facility.mdsplus.tree
    with Servers(facility.mdsplus) as servers:
        current = servers[None].current_shot(tree)
        if current and not facility.mdsplus.is_shot_number(current):
            detail = f"the current shot, {current}, is in mdsplus.pulse_range, so no shot would be heard"
            yield Finding("shot numbers", False, detail, "Move that range away from the machine's shots.")
        if not (shot := shot or (current and _recent_shot(facility, servers, current))):
            remedy = "Check mdsplus.tree, or name a shot by --shot."
            raise NeedsPersonError(f"The tree {tree} has no current shot", remedy)
        if not servers[None].exists(tree, shot):
            raise NeedsPersonError(
                f"The tree {tree} has no shot {shot}", f"Check mdsplus.tree, {_OR_ANOTHER}"
            )
        for name, phase in facility.phases.items():
            if phase.ready:
                yield from findings_of(f"phase {name}", partial(_phase, facility, servers, name, shot))
        for name in facility.analyses:
            yield from findings_of(f"signals of {name}", partial(_analysis, facility, servers, name, shot))


def _recent_shot(facility: Facility, servers: Servers, current: int) -> int:
    """The newest that has all its data, or failing that the most."""
    shots = set(range(current, max(current - _SHOTS_BACK, 0), -1))
    with suppress(*_NO_LEDGER):  # Where shot numbers hold the date, counting down never reaches yesterday's.
        known = Shot.objects.filter(number__lt=current).order_by("-number")
        shots |= set(known.values_list("number", flat=True)[:_SHOTS_BACK])
    data = facility.data_phases
    counts: dict[int, int] = {}
    for shot in sorted(shots, reverse=True):
        counts[shot] = 0
        for name in list(data):
            try:
                counts[shot] += _is_ready(facility, servers, name, shot)
            except IntershotError:  # The phase's own check tells of that.
                data.remove(name)
        if counts[shot] == len(data):
            break
    return max(counts, key=counts.__getitem__)


def _is_ready(facility: Facility, servers: Servers, name: str, shot: int) -> bool:
    phase = facility.phases[name]
    return servers[phase.server].is_true(phase.tree or facility.mdsplus.tree, shot, phase.ready or "")


def _phase(facility: Facility, servers: Servers, name: str, shot: int) -> Iterator[Finding]:
    remedy = f"Correct phases.{name}.ready"
    try:
        true = _is_ready(facility, servers, name, shot)
    except PermanentError as fault:
        raise NeedsPersonError(str(fault), f"{remedy}.") from fault
    if not true and facility.phases[name].kind != "abort":
        raise NeedsPersonError(f"`ready` is not true on shot {shot}", f"{remedy}, {_OR_ANOTHER}")
    yield Finding(f"phase {name}", True, f"`ready` is {str(true).lower()} on shot {shot}")


def _analysis(facility: Facility, servers: Servers, name: str, shot: int) -> Iterator[Finding]:
    try:
        values = standing_version(name).values
        done = Run.objects.filter(shot=shot, state__in=Run.WITH_RESULT).order_by("number")
        upstream = {run.analysis: run for run in done}
    except (IntershotError, *_NO_LEDGER):
        values, upstream = facility.analyses[name].settings, {}
    try:
        settings = checked_settings(facility, name, values)
    except PermanentError as fault:
        raise NeedsPersonError(str(fault), f"Save the settings of {name} again in the web form.") from fault
    sources = facility.analyses[name].bound_code.sources(settings)
    at_hand = {key: each for key, each in sources.items() if each.analysis in (None, *upstream)}
    signals = fetch(facility, servers.read, shot, at_hand, upstream)
    yield from _signals(name, shot, at_hand, signals)
    read = {key for key, signal in signals.items() if not isinstance(signal, Missing)}
    if len(at_hand) == len(sources) and all(each.optional or key in read for key, each in sources.items()):
        yield _preparation(facility, name, shot, settings, signals)


def _signals(name: str, shot: int, sources: Mapping[str, Source], signals: Signals) -> Iterator[Finding]:
    """An optional signal may lack its data. One that lacks its very node is mistyped."""
    lacking = {key: signal.reason for key, signal in signals.items() if isinstance(signal, Missing)}
    faults: dict[str, list[str]] = {}
    for key, reason in lacking.items():
        if not sources[key].optional or _NO_SUCH_NODE in reason:
            faults.setdefault(reason, []).append(key)
    for reason, (first, *others) in faults.items():
        likewise = f"; likewise {', '.join(others)}" if others else ""
        detail = f"{first} ({sources[first].expression}) on shot {shot}: {reason}{likewise}"
        remedy = f"Correct the source in analyses.{name}.setup, {_OR_ANOTHER}"
        yield Finding(f"signals of {name}", False, detail, remedy)
    if not faults:
        without = f"; it would go without {', '.join(lacking)}" if lacking else ""
        yield Finding(
            f"signals of {name}", True, f"{len(signals) - len(lacking)} read on shot {shot}{without}"
        )


def _preparation(facility: Facility, name: str, shot: int, settings: Config, signals: Signals) -> Finding:
    """This finds what reading cannot: a snap file or template that is not there, units that do not fit."""
    analysis, subject = facility.analyses[name], f"files of {name}"
    for site in analysis.sites:
        try:
            analysis.bound_code.prepare(rehearsal_context(facility, name, shot, site), settings, signals)
        except NothingToAnalyseError as skip:
            return Finding(subject, True, f"shot {shot} would be skipped: {skip}")
        except NeedsPersonError as fault:
            return Finding(subject, False, fault.cause, fault.remedy)
        except Exception as fault:  # A plug-in may raise anything.
            remedy = f"Correct analyses.{name} or its engine on {site}, {_OR_ANOTHER}"
            return Finding(subject, False, str(fault) or repr(fault), remedy)
    return Finding(subject, True, f"they can be prepared from shot {shot}")
