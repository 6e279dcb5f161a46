"""Which stage made each run miss."""

import pandas as pd

from intershot.timing.selection import PARTS


def causes(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of one analysis that missed, each with its `cause` and that stage's `excess_s`.

    A late run blames the stage that most exceeded its median among runs on time; if none was on time, its
    longest. A run with no result blames the stage that it stopped in.
    """
    seconds = runs[[f"{part}_s" for part in PARTS]].set_axis(list(PARTS), axis=1)
    missed = runs[~runs["on_time"]]
    excess = seconds[~runs["on_time"]] - seconds[runs["on_time"]].median().fillna(0)
    return missed.assign(
        cause=excess.idxmax(axis=1).where(missed["has_result"], missed["stopped_in"].replace("", "unknown")),
        excess_s=excess.max(axis=1).where(missed["has_result"]),
    )
