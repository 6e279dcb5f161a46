"""What each kind of error does to an attempt: another try, another site, or the end of the run."""

import errno
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from codes.errors import NothingToAnalyseError
from connectors.config import without_secrets
from connectors.errors import IntershotError, NeedsPersonError, PermanentError, TransientError
from intershot.ledger.health import SITE, report, sick_sites
from intershot.ledger.models import Attempt, Run
from intershot.ledger.runs import end_attempt, end_run
from intershot.ledger.versions import sites_of, standing_version
from intershot.sites.job import JobLostError
from intershot.stages.hold import Hold

log = logging.getLogger(__name__)
T = TypeVar("T")
_CURED_AFTER_S = 180  # A try that lasted this long had got past the fault before it.


class SiteError(IntershotError):
    """The site is out of reach or refuses us."""

    def __init__(self, fault: TransientError | NeedsPersonError) -> None:
        super().__init__(str(fault))
        self.fault = fault


class AttemptLostError(IntershotError):
    """This attempt can give no result, but another may."""


@contextmanager
def at_site(hold: Hold) -> Iterator[None]:
    """Blame the site for the errors raised inside."""
    try:
        yield
    except JobLostError as fault:
        raise AttemptLostError(str(fault)) from fault
    except (TransientError, NeedsPersonError) as fault:
        raise SiteError(fault) from fault
    except PermanentError as fault:
        if has_untried_site(hold):
            raise AttemptLostError(str(fault)) from fault
        raise


def other_healthy_sites(hold: Hold) -> list[str]:
    sites = sites_of(hold.facility, hold.run.settings or standing_version(hold.run.analysis))
    unfit = {hold.attempt.site, *sick_sites()}
    return [site for site in sites if site not in unfit]


def has_untried_site(hold: Hold) -> bool:
    tried = hold.run.attempts.filter(number__gte=hold.run.first_attempt).values_list("site", flat=True)
    return bool(set(other_healthy_sites(hold)) - set(tried))


def patiently(hold: Hold, action: Callable[[], T]) -> T:
    """Call `action` until it gets past faults that time or a person will cure."""
    troubled_since: float | None = None
    while True:
        began = time.monotonic()
        try:
            with _full_disk_needs_a_person(hold):
                outcome = action()
        except (SiteError, TransientError, NeedsPersonError) as fault:
            now = time.monotonic()
            if troubled_since is None or now - began > _CURED_AFTER_S:
                troubled_since = now
            _bear(hold, fault, now - troubled_since)
        else:
            if troubled_since is not None:
                hold.explain("")
            return outcome


def _bear(hold: Hold, fault: IntershotError, troubled_s: float) -> None:
    """Wait before the next try, or raise if there is to be none."""
    log.warning("%s: %s", hold.run, fault)
    pause_s = min(0.2 + troubled_s / 2, 5)
    if isinstance(fault, SiteError):
        refused = isinstance(fault.fault, NeedsPersonError)
        if refused or troubled_s >= hold.analysis.failover_s:
            report(SITE + hold.attempt.site, fault.fault)
            # A job that is computing is worth waiting for, if there is nowhere else to go.
            if hold.attempt.step < Attempt.Step.LAUNCHED or other_healthy_sites(hold):
                raise AttemptLostError(str(fault)) from fault
            pause_s = 60 if refused else 10  # Centres lock accounts that keep failing to log in.
    elif isinstance(fault, NeedsPersonError):
        report(f"analysis {hold.run.analysis}", fault)
    if troubled_s > hold.analysis.give_up_s:
        raise PermanentError(f"It gave up after {troubled_s:.0f} s. {fault}") from fault
    hold.explain(f"It is trying again. {fault}")
    resume_at = time.monotonic() + pause_s
    while (left_s := resume_at - time.monotonic()) > 0:
        time.sleep(min(left_s, 1))
        hold.refresh()


@contextmanager
def _full_disk_needs_a_person(hold: Hold) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise NeedsPersonError(f"The disk of {hold.facility.home} is full", "Free some space.") from error


def settle(hold: Hold, fault: Exception) -> None:
    """End the attempt for a fault that no retry will cure, and the run unless it has another chance."""
    reason = (
        str(fault) if isinstance(fault, IntershotError) else f"Unexpected {type(fault).__name__}: {fault}"
    )
    reason = without_secrets(reason)
    reason = reason.replace("\0", "")  # An engine's log can hold NULs, which PostgreSQL's text cannot.
    with hold.fenced() as run:
        if isinstance(fault, NothingToAnalyseError):
            end_run(run, Run.State.SKIPPED, reason)
            return
        lost = isinstance(fault, AttemptLostError)
        end_attempt(hold.attempt, Attempt.State.LOST if lost else Attempt.State.FAILED, reason)
        if run.publisher_id != hold.attempt.id and run.attempts.filter(state=Attempt.State.ACTIVE).exists():
            return
        if lost:
            run.state, run.reason = Run.State.PENDING, f"It left {hold.attempt.site}. {reason}"
            run.save(update_fields=["state", "reason"])
        else:
            end_run(run, Run.State.FAILED, reason)
