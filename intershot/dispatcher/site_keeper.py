"""Looks after one site between runs: its pilots, what ended attempts left there, and whether it is well."""

import time
from contextlib import suppress
from datetime import timedelta
from threading import Event as Flag
from uuid import uuid4

from django.utils import timezone

from codes.protocol import Piece
from connectors.errors import IntershotError, NeedsPersonError, TransientError
from intershot.dispatcher.leases import tend_pilot
from intershot.facility.model import Facility
from intershot.ledger.health import SITE, report, sick_sites
from intershot.ledger.models import Attempt, Health, Lease
from intershot.sites.job import Job, Queued
from intershot.sites.site import Site
from intershot.stages.release import clean_up

_TICK_S = 1
_REAP_AFTER_S = 20  # Until then the attempt's own `release` task is the one to do it.
_SLOWEST_POLL_S = 30
_LOOK_EVERY_S = 300
_TRIAL = "trial-"


def keep_site(facility: Facility, name: str, stop: Flag) -> None:
    with Site(facility.sites[name]) as site:
        keeper = SiteKeeper(facility, name, site)
        while not stop.wait(_TICK_S):
            keeper.tick()
        with suppress(IntershotError):
            keeper.give_back_idle_pilots()


class SiteKeeper:
    def __init__(self, facility: Facility, name: str, site: Site) -> None:
        self._facility, self._name, self._site = facility, name, site
        self._due_at: dict[str, float] = {}

    def tick(self) -> None:
        sickness = sick_sites().get(self._name)
        try:
            if sickness and self._time_to_try_again(sickness):
                self._look()
                self._trial_job()
                report(SITE + self._name)
            elif not sickness:
                if self._is_due("look", _LOOK_EVERY_S):
                    self._look()
                    # Only a trial job may clear a sickness, such as one that a run has just reported.
                    well = Health.objects.filter(part=SITE + self._name, cause="")
                    if not well.update(seen_at=timezone.now()):
                        Health.objects.get_or_create(part=SITE + self._name)
                self._tend()
        except (TransientError, NeedsPersonError) as fault:
            self._due_at["look"] = 0
            # One dropped connection does not make a site sick; a second in a row does.
            if sickness or isinstance(fault, NeedsPersonError) or not self._is_due("forgive", 60):
                report(SITE + self._name, fault)
        except IntershotError as fault:
            report(SITE + self._name, fault)

    def give_back_idle_pilots(self) -> None:
        """Nobody will renew or release them once we have stopped."""
        Lease.objects.filter(site=self._name).exclude(state=Lease.State.ENDED).update(
            wanted_at=timezone.now() - timedelta(days=365)
        )
        for lease in self._leases():
            tend_pilot(self._facility, self._site, lease)

    def _leases(self) -> list[Lease]:
        return list(Lease.objects.filter(site=self._name).exclude(state=Lease.State.ENDED).order_by("id"))

    def _tend(self) -> None:
        for lease in self._leases():
            # Centres forbid tight polling, so it slows as the request ages.
            age_s = (timezone.now() - lease.requested_at).total_seconds()
            if self._is_due(lease.name, min(age_s / 10, _SLOWEST_POLL_S)):
                tend_pilot(self._facility, self._site, lease)
        ended_by = timezone.now() - timedelta(seconds=_REAP_AFTER_S)
        left = Attempt.objects.filter(site=self._name, cleaned=False, ended_at__lt=ended_by)
        for attempt in left.select_related("run")[:20]:
            clean_up(self._site, attempt)

    def _look(self) -> None:
        self._site.connect()
        if outage := self._site.outage():
            raise TransientError(outage)
        for name in self._site.jobs():
            if name.startswith(_TRIAL):
                self._remove(name)

    def _trial_job(self) -> None:
        """A site that lets us in may still have a full disk or a stuck queue, so it must run something."""
        if self._site.config.launcher.kind == "service":  # Its queue takes only its own code's runs.
            return
        job = Job(f"{_TRIAL}{uuid4().hex[:12]}", [Piece("trial", {}, "true", [])], {})
        limit_s, began = self._site.config.queue_limit_s or _LOOK_EVERY_S, time.monotonic()
        try:
            self._site.ship(job)
            self._site.launch(job)
            for news in self._site.follow(job):
                if isinstance(news, Queued) and time.monotonic() - began > limit_s:
                    if self._site.config.queue_limit_s:
                        raise TransientError(
                            f"A job stayed in {self._name}'s queue for more than {limit_s:g} s."
                        )
                    return
        finally:
            self._remove(job.name)

    def _remove(self, job_name: str) -> None:
        self._site.cancel(job_name)
        self._site.remove(job_name)

    @staticmethod
    def _time_to_try_again(sickness: Health) -> bool:
        """Ever more seldom, since centres lock accounts that keep failing to log in."""
        sick_s = (sickness.seen_at - sickness.since).total_seconds()
        return (timezone.now() - sickness.seen_at).total_seconds() >= min(5 + sick_s / 2, _LOOK_EVERY_S)

    def _is_due(self, chore: str, every_s: float) -> bool:
        now = time.monotonic()
        self._due_at = {name: at for name, at in self._due_at.items() if at > now}
        if chore in self._due_at:
            return False
        self._due_at[chore] = now + every_s
        return True
