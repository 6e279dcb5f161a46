"""The engine against the files that EFIT wrote for measured data."""

import shutil

import numpy as np
import pytest

from codes.efit.formats.kfile import read_kfile
from tests.codes.efit.engine.runs import assert_close, assert_same_plasma, edited, result, run, written

WITHIN_A_PERCENT = """
    chisq ipmeas ipmhd bcentr rcencm aminor area volume betap betat wmhd elong elongm li li3 qm qmin qstar
    bpolav s1 s2 s3 btaxp btaxv psim sibdry psiref cdflux tflux psurfa taumhd alpha rttt
"""
WITHIN_A_MILLIMETRE = """
    rm zm rcntr zcntr rcurrt zcurrt gapin gapout gaptop gapbot dsep drsep rseps1 zseps1 rseps2 zseps2
    rvsid zvsid rvsod zvsod rvsiu zvsiu rvsou zvsou
"""


@pytest.mark.parametrize("name", ["diiid_186610_magnetics", "diiid_186610_previous_init"])
def test_every_measured_slice_matches(data, link, name):
    folder = data / "efit" / name
    kfiles = sorted(folder.glob("k*"))
    run(link, *kfiles)
    assert len(written()) == 3 * len(kfiles) > 0
    for path in kfiles:
        assert_same_plasma(result(path.name[1:]), result(path.name[1:], folder))


@pytest.fixture
def both(data, link):
    run(link, data / "efit/diiid_186610_magnetics/k186610.02400")
    return zip(
        result("186610.02400"), result("186610.02400_250", data / "efit/edited_runs/subms"), strict=True
    )


def test_the_gfile_has_efits_profiles_and_signs(both):
    g, efit = next(both)
    for name in ("psirz", "fpol", "pres", "ffprim", "pprime", "rhovn", "lim", "ssimag", "ssibry", "cpasma"):
        assert_close(getattr(g, name), getattr(efit, name), 0.01, name)
    assert g.qpsi[:-1] == pytest.approx(efit.qpsi[:-1], rel=0.005)


def test_the_afile_has_efits_definitions_and_nothing_invented(both):
    _, (a, efit), _ = both
    for name in WITHIN_A_PERCENT.split():
        assert a.scalars[name] == pytest.approx(efit.scalars[name], rel=0.01), name
    for name in WITHIN_A_MILLIMETRE.split():
        assert a.scalars[name] == pytest.approx(efit.scalars[name], abs=0.1), name
    for name in ("utri", "ltri"):
        assert a.scalars[name] == pytest.approx(efit.scalars[name], abs=0.02), name
    assert (a.limloc, a.jflag, a.lflag) == (efit.limloc, efit.jflag, efit.lflag)
    assert np.isnan([a.scalars["wdia"], a.scalars["vertn"], *a.arrays["dco2v"]]).all()


def test_the_mfile_has_efits_weights_and_fitted_values(both):
    *_, (m, efit) = both
    efit["xrsp"] = efit["xrsp"][:5]
    for name in m.keys() - {"sigecc"}:
        assert_close(m[name], efit[name], 0.01, name)


def test_a_fine_grid_matches(data, link):
    run(link, data / "efit/diiid_186610_magnetics/k186610.02400", grid=129)
    assert_same_plasma(result("186610.02400"), result("186610.02400", data / "efit/edited_runs/grid129"))


def test_defaults_stand_in_for_what_a_short_kfile_leaves_out(data, link):
    run(link, data / "efit/edited_runs/k186610.02400_minimal")
    assert_same_plasma(result("186610.02400"), result("186610.02400", data / "efit/diiid_186610_magnetics"))


def test_without_plasma_the_coils_alone_are_fitted(data, link):
    folder = data / "efit/diiid_186610_vacuum"
    run(link, folder / "k186610.02400")
    (g, a, _), (efit_g, efit_a, _) = result("186610.02400"), result("186610.02400", folder)
    assert_close(g.psirz, efit_g.psirz, 1e-4, "psirz")
    assert (a.limloc, len(g.rbbbs)) == ("VAC", 0)
    assert a.scalars["chisq"] == pytest.approx(efit_a.scalars["chisq"], rel=1e-3)


def test_a_spherical_tokamak_with_vessel_currents_among_its_coils_matches(data, tmp_path):
    folder = data / "efit/nstxu_204202_efit01"
    (tmp_path / "link/green/0").mkdir(parents=True)
    shutil.copy(folder / "mhdin.dat", tmp_path / "link/green/0")
    for path in folder.glob("k*"):
        run(tmp_path / "link", path)
        ours, efits = result(path.name[1:]), result(path.name[1:], folder)
        assert_same_plasma(ours, efits)
        assert_close(ours[0].pres, efits[0].pres, 0.02, "pres")
    assert len(written()) == 12


@pytest.mark.parametrize(
    ("itime", "itimeu", "stamp"),
    [(2400, 250, "186610.02400_250"), (2400, 995, "186610.02401"), (123456, 0, "186610.123456")],
)
def test_files_are_named_from_the_kfiles_contents(link, kfile, itime, itimeu, stamp):
    run(link, edited(kfile, itime=itime, itimeu=itimeu))
    assert written() == [prefix + stamp for prefix in "agm"]


def test_a_double_nulls_boundary_passes_through_both_x_points(data, tmp_path):
    folder = data / "efit/nstxu_204202_efit01"
    (tmp_path / "link/green/0").mkdir(parents=True)
    shutil.copy(folder / "mhdin.dat", tmp_path / "link/green/0")
    run(
        tmp_path / "link",
        edited(read_kfile((folder / "k204202.00369").read_bytes()), fitdelz=True, ifitdelz=3),
    )
    g, a, _ = result("204202.00369")
    assert a.limloc == "DN"
    assert [g.zbbbs.min(), g.zbbbs.max()] == pytest.approx(
        [a.scalars[f"zseps{n}"] / 100 for n in "12"], abs=1e-3
    )
    # What EFIT b650b5c gives for this k-file.
    assert [a.scalars[name] for name in ("li", "betap", "elong")] == pytest.approx(
        [1.110, 0.572, 1.788], rel=5e-3
    )
