"""What a code is told when it prepares a shot's files only for someone to look at."""

from codes.protocol import RunContext
from intershot.facility.model import Facility


def rehearsal_context(facility: Facility, name: str, shot: int, site: str) -> RunContext:
    """A run's, but for its pulse and run numbers, which are not reserved."""
    code = facility.analyses[name].bound_code
    return RunContext(
        device=facility.name,
        shot=shot,
        engine=facility.engine(name, site),
        slots=facility.sites[site].slots,
        take_numbers=lambda count: range(1, count + 1),
        tree=facility.result_tree(name),
        pulse=facility.mdsplus.pulse_range[0] if code.has_run_numbers else None,
        server=facility.mdsplus.results_from_sites,
    )
