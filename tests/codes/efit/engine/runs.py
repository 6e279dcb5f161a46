"""Edits k-files, runs the engine on them in the working directory, and compares results."""

import contextlib
import io
from pathlib import Path

import numpy as np
import pytest

from codes.efit.engine.batch import run_batch
from codes.efit.engine.request import Request
from codes.efit.formats.afile import read_afile
from codes.efit.formats.gfile import read_gfile
from codes.efit.formats.kfile import write_kfile
from codes.efit.formats.mfile import read_mfile

_INWANT = {"fitdelz", "ifitdelz", "relaxdz", "kccoils", "ccoils", "xcoils"}


def edited(kfile, **changes):
    groups = {name: dict(group) for name, group in kfile.items()}
    for key, value in changes.items():
        groups["inwant" if key in _INWANT else "in1"][key] = value
    return groups


def negated(kfile, *keys):
    return edited(kfile, **{key: np.negative(kfile["in1"][key]).tolist() for key in keys})


def reversed_current(kfile):
    return negated(kfile, "plasma", "coils", "siref", "expmp2", "brsp", "ecurrt")


def box(inner=1.02, outer=2.35, floor=-1.25, roof=1.2):
    return {
        "limitr": 5,
        "xlim": [inner, inner, outer, outer, inner],
        "ylim": [floor, roof, roof, floor, floor],
    }


def run(link, *kfiles, grid=65):
    """The log of a batch. Each k-file is a path or its namelists."""
    names = []
    for index, kfile in enumerate(kfiles):
        names.append(str(kfile) if isinstance(kfile, Path) else f"k{index}")
        if not isinstance(kfile, Path):
            Path(names[-1]).write_bytes(write_kfile(kfile))
    with contextlib.redirect_stdout(io.StringIO()) as log:
        run_batch(Request((grid, grid), str(link), names, {}), "1.2.3")
    return log.getvalue()


def written(folder="."):
    return sorted(path.name for path in Path(folder).iterdir() if path.is_file() and path.name[0] != "k")


def result(stamp="186610.02600", folder="."):
    readers = {"g": read_gfile, "a": read_afile, "m": read_mfile}
    return [read(Path(folder, prefix + stamp).read_bytes()) for prefix, read in readers.items()]


def mean_distance_m(points, curve):
    along = np.linspace(0, len(curve) - 1, 20_000)
    dense = np.interp(along, np.arange(len(curve)), curve)
    return np.abs(points[:, None] - dense).min(axis=1).mean()


def assert_same_plasma(ours, efits):
    (g, a, _), (efit_g, efit_a, _) = ours, efits
    assert np.hypot(g.rmaxis - efit_g.rmaxis, g.zmaxis - efit_g.zmaxis) < 2e-3
    assert mean_distance_m(efit_g.rbbbs + 1j * efit_g.zbbbs, g.rbbbs + 1j * g.zbbbs) < 2e-3
    assert a.scalars["q95"] == pytest.approx(efit_a.scalars["q95"], rel=0.01)
    assert a.scalars["li"] == pytest.approx(efit_a.scalars["li"], rel=0.02)
    for name in ("psirz", "fpol"):
        assert_close(getattr(g, name), getattr(efit_g, name), 0.01, name)


def assert_close(ours, theirs, share, name):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.abs(theirs).max(), err_msg=name)
