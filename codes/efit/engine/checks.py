"""Quality checks, under EFIT's numbers. A machine's own bounds are in &INCHECK of its `mhdin.dat`."""

from codes.efit.engine.reconstruct import Equilibrium
from codes.efit.engine.virial import inconsistencies
from codes.namelist import array

# A check's number, its quantity, and the least and most that it may be if the machine does not say.
_BOUNDS = (
    (2, "li", 0.05, 2.5),
    (3, "betap", 0, 6),
    (5, "aminor", 30, 75),
    (6, "elong", 0.8, 4),
    (7, "rcntr", 90, 240),
    (8, "rcurrt", 90, 240),
    (9, "zcntr", -100, 100),
    (10, "zcurrt", -100, 100),
    (13, "qstar", 1, 200),
    (14, "betat", 0, 25),
    (15, "gapin", -0.2, float("inf")),
    (15, "gapout", -0.2, float("inf")),
    (15, "gaptop", -0.2, float("inf")),
    (18, "qout", 1, 200),
)
_LENIENT_ABOUT = {1, 19}
"""IERCHK = 2 reports these but does not count them."""


def failed_checks(equilibrium: Equilibrium, scalars: dict[str, float]) -> dict[int, str]:
    options, limits = equilibrium.problem.options, equilibrium.problem.model.machine.limits
    if equilibrium.plasma is None or not options["ierchk"]:
        return {}

    def limit(key: str, default: float) -> float:
        return float(array(limits, key, 1, default)[0]) if key in limits else default

    failures = {}
    most_error, most_chi_square = (
        options[key] for key in (("errmin", "saicon") if options["iconvr"] == 2 else ("error", "saimin"))
    )
    if scalars["chisq"] >= most_chi_square:
        failures[1] = f"chi squared is {scalars['chisq']:.4g}, above {most_chi_square:g}"
    if abs(scalars["ipmhd"] - scalars["ipmeas"]) >= limit("plasma_diff", 0.08) * abs(scalars["ipmhd"]):
        failures[4] = (
            f"the fitted current is {scalars['ipmhd']:.4g} A and the measured {scalars['ipmeas']:.4g} A"
        )
    for number, name, least, most in _BOUNDS:
        least, most = limit(f"{name}_min", least), limit(f"{name}_max", most)
        if not least <= scalars[name] <= most:
            failures[number] = f"{name} is {scalars[name]:.4g}, outside {least:g} to {most:g}"
    if scalars["error"] >= most_error:
        failures[19] = f"not converged: the error is {scalars['error']:.3g}, above {most_error:g}"
    together, alone = inconsistencies(scalars)
    if together >= limit("dbpli_diff", 0.05):
        failures[20] = f"betap + li/2 is {together:.1%} from the value that the boundary's field gives"
    if alone >= limit("delbp_diff", 0.08):
        failures[21] = f"betap or li is {alone:.1%} from the value that the boundary's field gives"
    if equilibrium.solution.shift_m >= most_error:
        failures[22] = f"the vertical shift stays at {equilibrium.solution.shift_m:.3g} m"
    return dict(sorted(failures.items()))


def last_flag(failures: dict[int, str], strictness: float) -> int:
    """The a-file's LFLAG."""
    return max(failures.keys() - (_LENIENT_ABOUT if strictness == 2 else set()), default=0)
