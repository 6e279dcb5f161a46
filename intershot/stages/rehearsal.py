"""What a code is told when it prepares a shot's files only for someone to look at."""

from codes.protocol import Engine, RunContext
from intershot.facility.model import Facility


def rehearsal_context(facility: Facility, name: str, shot: int, site: str) -> RunContext:
    """A run's, but for its pulse and run numbers, which are not reserved."""
    analysis, server = facility.analyses[name], facility.mdsplus.server(facility.mdsplus.results)
    return RunContext(
        device=facility.name,
        shot=shot,
        engine=facility.sites[site].engines.get(analysis.code) or Engine(name=name),
        slots=facility.sites[site].slots,
        take_numbers=lambda count: range(1, count + 1),
        tree=facility.result_tree(name),
        pulse=facility.mdsplus.pulse_range[0] if analysis.bound_code.has_run_numbers else None,
        server=server.address_from_sites or server.address,
    )
