"""Finds why a run stopped, in a log that may run to thousands of lines."""

import re

_ABORT = re.compile(r"ABORTR SUBROUTINE CALLED|%bad_exit|Error termination|Segmentation fault|SIGSEGV")
_LINES = 6


def has_aborted(log: str) -> bool:
    return bool(_ABORT.search(log))


def cause_in(log: str) -> str:
    """TRANSP's complaints hold a `?` and come before the abort; a backtrace follows it and says little."""
    lines = [" ".join(line.split())[:300] for line in log.splitlines() if line.strip(" \t*-=")]
    abort = next((number for number, line in enumerate(lines) if _ABORT.search(line)), None)
    lines = lines if abort is None else lines[: abort + 1]
    complaints = [line for line in lines[:-_LINES] if "?" in line.replace("????", "")]
    return "\n".join([*complaints[-_LINES:], *lines[-_LINES:]]) or "(the log is empty)"
