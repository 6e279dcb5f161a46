"""Reads a folder of k-files as one shot: what changes from slice to slice, and what all slices share."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codes.efit.formats.kfile import read_kfile
from codes.efit.settings import MOST_SLICES
from codes.efit.snap import discard
from codes.errors import FormatError
from codes.namelist import Namelists, array, as_list
from connectors.errors import PermanentError

MOST_BYTES = 20_000_000
"""Of one k-file. A real one has under 1 MB."""

_KFILE_NAME = re.compile(r"k\d+\.\d+[\w-]*(\.txt)?", re.IGNORECASE)
"""EFIT's name for one, perhaps with a label after it. It leaves out editors' backups, such as `….bak`."""


@dataclass(frozen=True)
class KFile:
    name: str
    groups: Namelists

    def numbers(self, key: str, count: int = 1) -> NDArray[np.float64]:
        """An &IN1 array as EFIT holds it, with zeros where the file gives nothing."""
        try:
            return array(self.groups["in1"], key, count)
        except FormatError as error:
            raise FormatError(f"{self.name}: {error}") from None

    def spell_out(self, key: str, count: int) -> None:
        """Give an array all its elements, so that files can be compared and no default of ours applies."""
        values = self.numbers(key, count).tolist()
        discard(self.groups["in1"], key)
        if key and values:
            self.groups["in1"][key] = values

    def use_ampere_turns(self, turns: NDArray[np.float64]) -> None:
        """EFIT takes BRSPTU, in amperes, in place of BRSP unless its first value is negative."""
        in1 = self.groups["in1"]
        if "brsptu" in in1 and self.numbers("brsptu")[0] > -1e-20:
            discard(in1, "brsp")
            in1["brsp"] = (self.numbers("brsptu", len(turns)) * turns).tolist()

    @property
    def shot(self) -> int:
        return int(self.numbers("ishot")[0])

    @property
    def time_ms(self) -> float:
        return float(self.numbers("itime")[0] + self.numbers("itimeu")[0] / 1000)


def read_kfiles(folder: Path) -> list[KFile]:
    """One shot's k-files, in order of time."""
    try:
        paths = sorted(p for p in folder.iterdir() if _KFILE_NAME.fullmatch(p.name) and p.is_file())
        if len(paths) > MOST_SLICES:
            raise PermanentError(f"{folder} holds {len(paths):,} k-files; the limit is {MOST_SLICES:,}")
        kfiles = sorted(map(_read, paths), key=lambda kfile: kfile.time_ms)
    except OSError as error:
        raise PermanentError(f"The k-files cannot be read from {error.filename}: {error.strerror}") from None
    if not kfiles:
        raise PermanentError(f"{folder} holds no k-files, which have names such as k186610.02400")
    if len(shots := sorted({kfile.shot for kfile in kfiles})) > 1:
        listed = ", ".join(map(str, shots[:10]))
        raise PermanentError(f"{folder} holds k-files of several shots ({listed}); a replay is of one")
    for earlier, later in pairwise(kfiles):
        if earlier.time_ms == later.time_ms:
            raise PermanentError(f"{earlier.name} and {later.name} are both for {later.time_ms:.10g} ms")
    return kfiles


def _read(path: Path) -> KFile:
    if path.stat().st_size > MOST_BYTES:
        raise FormatError(f"{path.name} is larger than the limit for a k-file, {MOST_BYTES:,} bytes")
    try:
        kfile = KFile(path.name, read_kfile(path.read_bytes()))
    except FormatError as error:
        raise FormatError(f"{path.name}: {error}") from None
    # The snap file at a k-file's end only records where its options came from.
    kfile.groups.pop("efitin", None)
    if lacking := [
        key.upper() for key in ("ishot", "itime", "plasma", "btor") if key not in kfile.groups["in1"]
    ]:
        raise FormatError(f"{path.name} gives no {' or '.join(lacking)}")
    if not (0 < kfile.numbers("ishot")[0] < 2**31 and np.isfinite(kfile.time_ms)):
        raise FormatError(f"{path.name} needs a shot number above zero as ISHOT, and a time as ITIME")
    return kfile


def split_options(
    kfiles: list[KFile], taken: set[str]
) -> tuple[Namelists, dict[tuple[str, str], NDArray[Any]]]:
    """The values that all files share, and a row for each file of those that differ, by group and key.

    `taken` names the keys of &IN1 to leave out.
    """
    shared: Namelists = {"in1": {}}
    varying = {}
    places = dict.fromkeys(
        (group, key) for kfile in kfiles for group, keys in kfile.groups.items() for key in keys
    )
    for group, key in places:
        if group == "in1" and key.partition("(")[0] in taken:
            continue
        values = [kfile.groups.get(group, {}).get(key) for kfile in kfiles]
        # By their text, so that NaN equals NaN.
        other = next((index for index, value in enumerate(values) if repr(value) != repr(values[0])), None)
        if other is None:
            shared.setdefault(group, {})[key] = values[0]
        elif _is_table(rows := [as_list(value) for value in values]):
            varying[group, key] = np.array(rows)
        else:
            raise PermanentError(
                f"{kfiles[0].name} and {kfiles[other].name} differ in {key.upper()} of &{group.upper()}. "
                "In one analysis only numbers that every file gives can change from slice to slice, "
                "so replay these files from separate folders"
            )
    return shared, varying


def _is_table(rows: list[list[Any]]) -> bool:
    return all(len(row) == len(rows[0]) and all(type(item) in (int, float) for item in row) for row in rows)
