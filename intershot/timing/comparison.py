"""Two groups of runs side by side: whether they differ, do not, or are too few to tell."""

import pandas as pd

from intershot.shot_lists import parse_ranges
from intershot.timing import intervals
from intershot.timing.answers import ON_TIME, Comparison, Contrast, Estimate, Verdict
from intershot.timing.records import Records
from intershot.timing.selection import SHARES, Groups, Selection
from intershot.timing.words import duration

_NEGLIGIBLE = 0.1
"""Of the first group's median, or of all runs for a share."""


def compare(records: Records, groups: Groups) -> list[Comparison]:
    """A comparison for each analysis of the selected records that has a run in either group."""
    runs = records.runs
    (name_a, in_a), (name_b, in_b) = _split(records, groups)
    by_path = groups.by == "circuit"
    runs = runs.assign(in_a=in_a, in_b=in_b, unfit=runs["moved"] & (groups.by in ("site", "circuit")))
    comparisons = []
    for key, both in runs[in_a | in_b].groupby(["analysis", "site"] if by_path else ["analysis"]):
        a, b = both[both["in_a"] & ~both["unfit"]], both[both["in_b"] & ~both["unfit"]]
        measures = _measures(a, b)
        telling = "transfer" if by_path else "turnaround"
        comparisons.append(
            Comparison(
                analysis=str(key[0]),
                site=str(key[1]) if by_path else None,
                a=name_a,
                b=name_b,
                runs_a=len(a),
                runs_b=len(b),
                left_out=int(both["unfit"].sum()),
                measures=measures,
                verdict=measures[telling].verdict,
                finding=_finding(telling, measures[telling], name_a, name_b),
            )
        )
    return comparisons


def _split(records: Records, groups: Groups) -> list[tuple[str, pd.Series]]:
    runs = records.runs
    if groups.by == "shot":
        after = runs["shot"] >= parse_ranges(groups.a or "")[0][0]
        return [(f"before {groups.a}", ~after), (f"from {groups.a}", after)]
    if groups.by == "day":
        after = records.matching(Selection.asked(since=groups.a))
        return [(f"before {groups.a}", ~after & runs["day"].notna()), (f"from {groups.a}", after)]
    in_a, in_b = (records.matching(Selection.asked(**{groups.by: name})) for name in (groups.a, groups.b))
    # A run of two overlapping campaigns speaks for neither.
    return [(_label(groups.by, groups.a), in_a & ~in_b), (_label(groups.by, groups.b), in_b & ~in_a)]


def _label(by: str, name: str | None) -> str:
    if name == "best_effort" and by == "circuit":
        return "best effort"
    return f"{by} {name}" if by in ("version", "circuit") else str(name)


def _measures(a: pd.DataFrame, b: pd.DataFrame) -> dict[str, Contrast]:
    shares = [intervals.share(int(group["on_time"].sum()), len(group)) for group in (a, b)]
    measures = {ON_TIME: _contrast(shares[0], shares[1], _NEGLIGIBLE)}
    a, b = a[a["has_result"]], b[b["has_result"]]
    for name in ("turnaround", "overhead", "transfer", *SHARES):
        first, second = intervals.median(a[f"{name}_s"]), intervals.median(b[f"{name}_s"])
        if name not in SHARES or any(each and (each.value or each.high) for each in (first, second)):
            measures[name] = _contrast(first, second, _NEGLIGIBLE * first.value if first else 0)
    return measures


def _contrast(a: Estimate | None, b: Estimate | None, negligible: float) -> Contrast:
    gap = intervals.difference(a, b)
    verdict: Verdict = "too little data"
    if gap and gap.low is not None and gap.high is not None:
        if gap.high < 0:
            verdict = "lower"
        elif gap.low > 0:
            verdict = "higher"
        elif max(-gap.low, gap.high) <= negligible:
            verdict = "same"
    return Contrast(a=a, b=b, difference=gap, verdict=verdict)


def _finding(measure: str, contrast: Contrast, a: str, b: str) -> str:
    gap = contrast.difference
    if gap is None or gap.low is None or gap.high is None:
        return f"There is too little data: {a} and {b} each need at least six results."
    if contrast.verdict == "same":
        return f"Median {measure} is the same for {b} as for {a}, to within a tenth."
    if contrast.verdict == "too little data":
        return (
            f"There is too little data: median {measure} for {b} may be {duration(-gap.low)} shorter "
            f"or {duration(gap.high)} longer than for {a}."
        )
    least, most = sorted((abs(gap.low), abs(gap.high)))
    return (
        f"Median {measure} is {duration(abs(gap.value))} {'shorter' if gap.value < 0 else 'longer'} "
        f"for {b} than for {a} ({duration(least)} to {duration(most)})."
    )
