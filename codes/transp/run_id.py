"""TRANSP's names for a run, such as `186610A01`, and for a machine."""

import re
from string import ascii_uppercase

from connectors.errors import PermanentError

_RUNS_PER_LETTER = 99


def short_shot(shot: int) -> int:
    """The shot in the six digits that TRANSP allows. Longer ones within 900,000 of each other differ."""
    return shot if shot < 1_000_000 else 100_000 + shot % 900_000


def run_id(shot: int, number: int) -> str:
    letter, index = divmod(number - 1, _RUNS_PER_LETTER)
    if letter >= len(ascii_uppercase):
        raise PermanentError(f"Shot {shot} has used all of TRANSP's run ids, A01 to Z99")
    return f"{short_shot(shot)}{ascii_uppercase[letter]}{index + 1:02d}"


def device_id(device: str) -> str:
    return re.sub("[^A-Z0-9]", "", device.upper())[:4] or "TOK"
