"""Lateness against the nominal cycle. `lateness` counts the pulses that really fired."""

from typing import Any

import numpy as np

DEFAULT_CYCLE_S = 1200.0


def cycles_behind(latency_s: Any, cycle_s: float) -> Any:
    """The later pulses that would fire before a result, if one fired every cycle. Also takes arrays."""
    return np.maximum(np.ceil(np.round(latency_s, 6) / cycle_s) - 1, 0)
