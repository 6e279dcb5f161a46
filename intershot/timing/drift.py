"""How an analysis's times change from day to day."""

import pandas as pd

from intershot.timing.answers import Day, Estimate
from intershot.timing.records import with_nones
from intershot.timing.selection import SHARES

_FEWEST_DAYS = 5
_MOST_DAYS = 250  # The slope takes every pair of days.


def days(runs: pd.DataFrame) -> list[Day]:
    by_day = runs.groupby("day")
    table = pd.DataFrame(
        {
            "runs": by_day.size(),
            "on_time_share": by_day["on_time"].mean(),
            "turnaround_p50_s": by_day["turnaround_s"].median(),
            "turnaround_p95_s": by_day["turnaround_s"].quantile(0.95),
            "overhead_p50_s": by_day["overhead_s"].median(),
        }
    ).reset_index()
    return [Day.model_validate(row) for row in with_nones(table).to_dict("records")]


def drift(results: pd.DataFrame) -> dict[str, Estimate]:
    """In seconds a day, the slope of the daily medians: Sen, J. Am. Stat. Assoc. 63 (1968) 1379."""
    names = [name for name in ("turnaround", *SHARES) if results[f"{name}_s"].any()]
    medians = results.groupby("day")[[f"{name}_s" for name in names]].median().tail(_MOST_DAYS)
    if len(medians) < _FEWEST_DAYS:
        return {}
    from scipy.stats import theilslopes  # A second's import, which a day's report does without.

    elapsed = (medians.index - medians.index[0]).days
    slopes = {}
    for name in names:
        if (daily := medians[f"{name}_s"]).nunique() > 1:
            fit = theilslopes(daily.to_numpy(), elapsed.to_numpy())
            slopes[name] = Estimate(value=fit.slope, low=fit.low_slope, high=fit.high_slope)
    return slopes
