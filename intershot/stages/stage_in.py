"""Waits for a run's inputs, fetches them, prepares the pieces, ships them and starts them."""

from functools import partial
from hashlib import sha256

from django.utils import timezone

from codes.errors import NothingToAnalyseError
from codes.protocol import Piece, Plan, RunContext, Signals
from connectors.config import Config
from connectors.mdsplus.flushing import flush
from connectors.mdsplus.trees import add_nodes
from intershot.ledger.models import Attempt, Pause, Run
from intershot.ledger.readiness import Ready, Waiting, readiness
from intershot.ledger.sync import Topic, Wakeups
from intershot.ledger.versions import checked_settings, standing_version
from intershot.mdsplus import Servers
from intershot.stages.circuits import Routing
from intershot.stages.faults import at_site, patiently
from intershot.stages.fetch import fetch, require
from intershot.stages.hold import Hold
from intershot.stages.pilots import take_pilot
from intershot.stages.pulses import own_pulse, take_numbers
from intershot.stages.readers import Readers
from intershot.stages.sharing import SharedReading
from intershot.stages.shipments import send_shipment

_TO_INPUTS_S, _TO_SHIPPING_S = 2, 0.2


def stage_in(hold: Hold) -> None:
    if hold.attempt.step < Attempt.Step.LAUNCHED:
        patiently(hold, partial(_stage_in, hold))


def _stage_in(hold: Hold) -> None:
    with Servers(hold.facility.mdsplus, hold.route) as servers, Routing(hold) as routing:
        # Connections are made while the plasma is still to come.
        with at_site(hold):
            routing.site.connect()
        if plan := hold.spool.plan.load():
            _launch(hold, servers, routing, plan)
            return
        if hold.code.has_run_numbers:
            servers.results.warm_up()
        with Readers(hold, servers) as readers:
            reading = SharedReading(hold, readers)
            if isinstance(readiness(hold.facility, hold.run), Waiting):
                routing.site.warm_up(_TO_INPUTS_S)
            settings = _wait_for_inputs(hold, routing)
            routing.site.warm_up(_TO_SHIPPING_S)  # Unless it uses BBR, Linux forgets what it had learnt.
            signals = hold.spool.inputs.load() or _fetch(hold, reading, settings)
        try:
            _launch(hold, servers, routing, _prepare(hold, servers, settings, signals))
        finally:
            hold.spool.inputs.save(signals)  # Last, since no result waits for it.


def _wait_for_inputs(hold: Hold, routing: Routing) -> Config:
    """Gives the settings, which are bound now, so that a change made during the wait still counts."""
    with hold.stage("wait"), Wakeups(Topic.STATE) as wakeups:
        while not hold.run.ready_at:
            verdict = readiness(hold.facility, hold.run)
            if Pause.objects.filter(analysis=hold.run.analysis).exists():
                hold.explain("The analysis is paused.")
            elif isinstance(verdict, Ready):
                _bind(hold, verdict)
                break
            elif isinstance(verdict, Waiting):  # Ending a hopeless run is for the dispatcher to do.
                hold.explain(f"It waits for {', '.join(verdict.on)}.")
            routing.keep_up()
            wakeups.wait(1)
            hold.refresh()
    assert hold.run.settings
    return checked_settings(hold.facility, hold.run.analysis, hold.run.settings.values)


def _bind(hold: Hold, ready: Ready) -> None:
    with hold.fenced() as run:
        if run.ready_at:
            return  # A racing attempt was first.
        run.settings = run.settings or standing_version(run.analysis)
        if not run.settings.enabled and run.origin != Run.Origin.REQUEST:
            raise NothingToAnalyseError("The analysis was switched off.")
        run.ready_at, run.upstream, run.went_without, run.reason = ready.at, ready.upstream, ready.without, ""
        run.save(update_fields=["settings", "ready_at", "upstream", "went_without", "reason"])


def _fetch(hold: Hold, reading: SharedReading, settings: Config) -> Signals:
    with hold.stage("fetch"):
        sources = hold.code.sources(settings)
        upstream = {run.analysis: run for run in Run.objects.filter(id__in=hold.run.upstream.values())}
        signals = fetch(hold.facility, partial(reading.read, sources), hold.run.shot_id, sources, upstream)
        require(sources, signals)
        return signals


def _prepare(hold: Hold, servers: Servers, settings: Config, signals: Signals) -> Plan:
    with hold.stage("prepare"):
        early = hold.code.has_run_numbers
        context = RunContext(
            device=hold.facility.name,
            shot=hold.run.shot_id,
            engine=hold.engine,
            slots=hold.site.slots,
            take_numbers=partial(take_numbers, hold.run, hold.analysis.code),
            tree=hold.run.tree,
            pulse=own_pulse(hold, servers.results, hold.code.tree_model().nodes) if early else None,
            server=hold.facility.mdsplus.results_from_sites,
        )
        plan = hold.code.prepare(context, settings, signals)
        hold.spool.plan.save(plan)
        return plan


def _launch(hold: Hold, servers: Servers, routing: Routing, plan: Plan) -> None:
    job = hold.job(plan)
    with hold.stage("ship"):
        site = routing.settle()
        if plan.input_nodes:
            pulse = own_pulse(hold, servers.results, plan.input_nodes)
            add_nodes(servers.results, hold.run.tree, pulse, hold.code.tree_model())
            servers.results.write(hold.run.tree, pulse, plan.input_nodes)
            flush(servers.results, hold.run.tree, pulse)
        if plan.shipment:
            send_shipment(hold, site, plan.shipment)
        with at_site(hold):
            site.ship(job)
    launched_at = hold.attempt.launched_at or timezone.now()
    hold.update(stage="queue", launched_at=launched_at, pieces=len(plan.pieces))
    pilot = hold.attempt.pilot or (take_pilot(hold) if site.has_pilots else None)
    with at_site(hold):
        job_id = site.launch(job, pilot.name if pilot else None)
    hashes = {piece.name: _digest(piece) for piece in plan.pieces}
    hold.update(Topic.STATE, step=Attempt.Step.LAUNCHED, job_id=job_id, input_hashes=hashes)


def _digest(piece: Piece) -> str:
    digest = sha256()
    for name, content in sorted(piece.files.items()):
        digest.update(f"{name} {len(content)}\n".encode() + content)
    return digest.hexdigest()
