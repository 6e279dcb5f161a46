"""What a run is asked to do, by EFIT's command line, `efit.input` and dialogue."""

import os
from pathlib import Path
from typing import NamedTuple

from codes.efit.engine.errors import InputError
from codes.namelist import Group, as_list, read_namelists

GRID_SIZES = range(33, 258)
_FILE_MODE = 2


class Request(NamedTuple):
    grid: tuple[int, int]
    link: str
    kfiles: list[str]
    overrides: Group
    """&IN0's keys, which replace those of every k-file."""


def read_request(arguments: list[str]) -> Request:
    sizes = [int(argument) if argument.isdecimal() else 0 for argument in arguments]
    if not 1 <= len(sizes) <= 2 or any(size not in GRID_SIZES for size in sizes):
        raise InputError(
            f"Must specify grid dimensions as arguments, from {GRID_SIZES[0]} to {GRID_SIZES[-1]}"
        )
    path = Path("efit.input")
    groups = read_namelists(path.read_bytes()) if path.exists() else {}
    link = groups.get("setup", {}).get("link_efit") or os.environ.get("link_efit", "")  # noqa: SIM112
    optin = groups.get("optin", {})
    kfiles = _listed(optin) if "mode" in optin else _asked()
    return Request((sizes[0], sizes[-1]), str(link), kfiles, groups.get("in0", {}))


def _listed(optin: Group) -> list[str]:
    _check_mode(optin["mode"])
    steps, names = optin.get("steps"), as_list(optin.get("inpfile", []))
    if not isinstance(steps, int) or not 0 <= steps <= len(names) or None in names[:steps]:
        raise InputError(f"efit.input's STEPS is {steps}, but its INPFILE names {len(names)} files")
    return [str(name) for name in names[:steps]]


def _asked() -> list[str]:
    _check_mode(_whole_number("type mode (2=file):"))
    count = _whole_number("number of time slices?")
    print(" type input file names:", flush=True)
    return [_answer(f"the name of file {index + 1} of {count}") for index in range(count)]


def _check_mode(mode: object) -> None:
    if mode != _FILE_MODE:
        raise InputError(f"This engine reads k-files, which is mode {_FILE_MODE}, and has no mode {mode}")


def _whole_number(question: str) -> int:
    print(f" {question}", flush=True)
    answer = _answer(f"an answer to {question!r}").replace(",", " ").split()
    if not answer or not answer[0].isdecimal():
        raise InputError(f"The answer to {question!r} must be a whole number")
    return int(answer[0])


def _answer(what: str) -> str:
    try:
        while not (line := input().strip()):
            pass
    except EOFError:
        raise InputError(f"The input ended before {what}") from None
    return line
