import re
from pathlib import Path

import numpy as np
import pytest

from codes.efit.engine import batch
from tests.codes.efit.engine.runs import box, edited, negated, result, reversed_current, run, written

FILES = ["a186610.02600", "g186610.02600", "m186610.02600"]


def test_files_are_marked_as_ours(link, kfile):
    run(link, kfile)
    g, a, _ = result()
    assert g.case.split() == ["INTERSHOT", "1.2.3", "#186610", "2600ms"]
    assert a.version == "INTERSHOT 1.2.3"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"expmp2": [float("nan")]}, r"EXPMP2\(1\)"),
        ({"coils": [0.1] * 45}, "COILS has more values than the 44"),
        ({"plasma": -1.27e6}, "ERROR in bound"),
        ({"plasma": "high"}, "PLASMA must be a finite number"),
        ({"btor": 0.0}, "BTOR"),
        ({"kppcur": 99, "icprof": 0}, "KPPCUR"),
        ({"nslref": 45}, "NSLREF"),
        ({"mxiter": 10**6}, "MXITER"),
        ({"fwtsi": [0.0], "fwtmp2": [0.0]}, "No flux loop or probe has a weight"),
        ({"limitr": 9}, "limiter"),
        ({"ierchk": 3, "saicon": 1.0}, "IERCHK = 3 withholds"),
        ({"fwtsii": [1.0]}, "EFIT has no FWTSII"),
    ],
)
def test_a_failed_slice_is_logged_leaves_no_files_and_spares_the_next(link, kfile, changes, cause):
    log = run(link, edited(kfile, itime=2500, **changes), kfile)
    (error,) = re.findall(r"^ERROR in \w+ at r=  0, t=  2500: .*shot 186610.*", log, re.MULTILINE)
    assert re.search(cause, error)
    assert written() == FILES


def test_a_weighted_probe_that_reads_zero_gives_no_files(link, kfile):
    assert "ERROR in bound" in run(link, edited(kfile, expmp2=[0.0, *kfile["in1"]["expmp2"][1:]]))
    assert written() == []


def test_a_missing_or_cut_off_kfile_is_named(link, kfile):
    Path("kcut").write_text(" &IN1\n ISHOT = 186610")
    log = run(link, Path("kgone"), Path("kcut"), kfile)
    assert re.search(r"ERROR.*No such file.*kgone.*\nERROR.*cut off.*kcut", log)
    assert written() == FILES


def test_a_fault_of_the_engines_own_spares_the_next_slice(link, kfile, monkeypatch):
    steps = iter([lambda _: [][0], batch.measure])
    monkeypatch.setattr(batch, "measure", lambda equilibrium: next(steps)(equilibrium))
    assert "The engine failed: IndexError" in run(link, edited(kfile, itime=2500), kfile)
    assert written() == FILES


def test_a_full_disk_ends_the_batch_and_names_no_file(link, kfile):
    Path(".m186610.02600.part").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        run(link, kfile, edited(kfile, itime=2700))
    assert list(Path().glob("[agm]186610.*")) == []


def test_dead_channels_without_weight_do_no_harm(link, kfile):
    probes = kfile["in1"]["expmp2"].copy()
    probes[kfile["in1"]["fwtmp2"].index(0)] = float("nan")
    run(link, kfile, edited(kfile, itime=2601, expmp2=probes, dflux=float("nan")))
    assert np.array_equal(result()[0].psirz, result("186610.02601")[0].psirz)


def test_a_slice_does_not_depend_on_its_batch(link, kfile):
    kfile = edited(kfile, icinit=-12)
    run(link, kfile)
    alone = [Path(name).read_bytes() for name in FILES]
    run(link, edited(reversed_current(kfile), itime=1, ivesel=2, **box(inner=1.2)), kfile)
    assert [Path(name).read_bytes() for name in FILES] == alone


def test_the_flux_rises_outwards_whatever_the_signs_of_current_and_field(link, kfile):
    run(link, kfile, edited(negated(reversed_current(kfile), "btor"), itime=2601))
    forward, backward = result()[0], result("186610.02601")[0]
    assert forward.ssibry > forward.ssimag
    for name, sign in {"psirz": 1, "qpsi": 1, "pres": 1, "pprime": 1, "fpol": -1, "cpasma": -1}.items():
        np.testing.assert_allclose(getattr(backward, name), sign * getattr(forward, name), 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("wall", "limloc", "reach"),
    [
        ({"inner": 1.2}, "IN", lambda g: g.rbbbs.min()),
        ({"outer": 2.25}, "OUT", lambda g: g.rbbbs.max()),
        ({"roof": 0.9}, "TOP", lambda g: g.zbbbs.max()),
        ({"floor": -0.85}, "BOT", lambda g: g.zbbbs.min()),
    ],
)
def test_a_limited_plasma_touches_the_wall(link, kfile, wall, limloc, reach):
    run(link, edited(kfile, **box(**wall)))
    g, a, _ = result()
    assert a.limloc == limloc
    assert [reach(g)] == pytest.approx(list(wall.values()), abs=2e-4)
    assert a.scalars["zseps1"] == pytest.approx(-119, abs=2)


def test_a_first_guess_that_misses_the_plasma_is_replaced(link, kfile):
    run(link, kfile, edited(kfile, itime=2601, relip=6.2))
    assert result("186610.02601")[0].psirz == pytest.approx(result()[0].psirz, abs=1e-3)


def test_failed_checks_are_logged_and_flagged(link, kfile):
    log = run(link, edited(kfile, mxiter=2, saicon=5.0))
    failures = [int(number) for number in re.findall(r"Failure #(\d+)", log)]
    assert failures[:2] == [1, 19]
    assert "not converged, reached max iterations" in log
    assert (result()[1].jflag, result()[1].lflag) == (0, failures[-1])


def test_the_kfile_chooses_which_files_are_written(link, kfile):
    run(link, edited(kfile, iout=1, keqdsk=2))
    assert written() == FILES[:1]
