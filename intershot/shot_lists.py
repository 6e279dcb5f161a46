"""Lists of shots as people type them."""

import re

from connectors.errors import PermanentError

MAX_SHOTS = 5000
_DASH = r"\s*(?:-|–|\.\.|:)\s*"


def parse_shots(text: str) -> list[int]:
    """`186610, 186612-186620` as numbers, in the order given and each once."""
    shots: dict[int, None] = {}
    for first, last in parse_ranges(text):
        if len(shots) + last - first >= MAX_SHOTS:
            raise PermanentError(f"That is more than {MAX_SHOTS:,} shots, the limit for one request.")
        shots |= dict.fromkeys(range(first, last + 1))
    return list(shots)


def parse_ranges(text: str) -> list[tuple[int, int]]:
    """The same as each range's first and last shot, however long it is."""
    ranges = []
    for word in re.split(r"[\s,;]+", re.sub(_DASH, "-", text).strip(" ,;\t\r\n")):
        if not (found := re.fullmatch(r"#?([1-9][0-9]{0,9})(?:-([1-9][0-9]{0,9}))?", word)):
            raise PermanentError(f"{word!r} is neither a shot number nor a range such as 186610-186620.")
        first, last = int(found[1]), int(found[2] or found[1])
        if last < first:
            raise PermanentError(
                f"The range {word} runs backwards; write both shots in full, the earlier first."
            )
        ranges.append((first, last))
    return ranges
