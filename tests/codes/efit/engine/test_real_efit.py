"""Edited k-files through both our engine and the real EFIT, with the tables that `link_efit` names."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.codes.efit.engine.runs import (
    assert_same_plasma,
    box,
    edited,
    negated,
    result,
    reversed_current,
    run,
)
from tests.needs import program

BASES = [(1, 1, 1, 1), (2, 2, 1, 1), (3, 1, 1, 1), (2, 3, 0, 0), (2, 1, 0, 1), (3, 4, 0, 0)]
PRESSURE_SPLINE = {"kppfnc": 6, "kppknt": 2, "ppknt": [0.0, 1.0], "pptens": 5.0}
FIELD_SPLINE = {"icprof": 0, "kfffnc": 6, "kffknt": 3, "ffknt": [0.0, 0.3, 1.0], "fftens": 0.01}
EDITS = [
    PRESSURE_SPLINE,
    PRESSURE_SPLINE | FIELD_SPLINE | {"pcurbd": 1.0, "fcurbd": 1.0},
    FIELD_SPLINE | {"kppcur": 1, "kffbdry": [0, 0, 1], "ffbdry": [0.0, 0.0, 0.1], "kff2bdry": [1, 0, 1]},
    *({"icprof": 0, "kppcur": p, "kffcur": f, "pcurbd": a, "fcurbd": b} for p, f, a, b in BASES),
    {"icprof": 1},
    {"icprof": 2},
    {"icprof": 0, "kppcur": 3, "kcalpa": 2, "xalpa": [1e4, 0.0], "calpa(2,2)": 1.0, "xgama": [1e4]},
    {"icprof": 0, "fwtqa": 1.0, "qvfit": 0.95},
    {"fwtdlc": 1.0, "dflux": 46.0},
    {"fitdelz": False, "error": 0.02},
    {"ifitdelz": 1},
    {"relax": 0.5},
    {"mxiter": -5},
    {"fitsiref": False},
    {"nslref": 5},
    {"kersil": 1},
    {"kersil": 2},
    {"serror": 0.1},
    {"vbit": 10.0},
    {"fwtfc": [0.0] * 18},
    {"fwtcur": 10.0},
    {"iecurr": 2, "fwtec": [1.0] * 6},
    {"ivesel": 1, "vcurrt": [500.0] * 24},
    {"ivesel": 2},
    {"kccoils": 1, "ccoils": [1e-3, -1e-3], "xcoils": [-100.0]},
    {"fitfcsum": True, "fwtfcsum": [1e-5] * 18},
    {"icinit": 1},
    box(inner=1.2),
    box(outer=2.25),
    box(roof=0.9),
]


def compare(kfile, link):
    efit = program("efit")
    assert "link_efit" in os.environ, "EFIT needs link_efit to name DIII-D's Green tables"
    run(link, kfile)
    Path("efit").mkdir()
    command = ["sh", "-c", 'ulimit -s unlimited; "$0" 65', efit]
    subprocess.run(command, input=b"2\n1\n../k0\n", cwd="efit", check=True, capture_output=True)
    ours, efits = result(), result(folder="efit")
    assert_same_plasma(ours, efits)
    assert ours[1].scalars["chisq"] == pytest.approx(efits[1].scalars["chisq"], rel=0.02)


@pytest.mark.parametrize("changes", EDITS, ids="-".join)
def test_options_mean_what_they_mean_to_efit(link, kfile, changes):
    compare(edited(kfile, **changes), link)


def test_a_reversed_current_matches(link, kfile):
    compare(reversed_current(kfile), link)


def test_a_reversed_field_matches(link, kfile):
    compare(negated(kfile, "btor"), link)
