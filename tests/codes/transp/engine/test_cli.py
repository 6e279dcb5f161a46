import subprocess
import sys

import numpy as np
import pytest

from codes.transp.engine.cli import main
from codes.transp.formats.cdf import Cdf, Variable, format_cdf, read_cdf
from codes.transp.formats.ufile import read_ufile
from tests.codes.transp.engine.bundles import circular, integral


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


def cmod_energy_j(folder, area_share):
    """At 0.8 s, from the ufiles alone, given the share of the volume inside each r/a."""

    def profile(extension):
        ufile = read_ufile(folder / f"MIT12345.{extension}")
        return np.array([np.interp(0.8, ufile.axes[1].values, row) for row in ufile.function.values])

    moments = read_ufile(folder / "MIT12345.MRY").function.values[37] / 100
    phase = np.outer(np.linspace(0, 2 * np.pi, 2001), np.arange(5))
    r, z = (np.cos(phase) @ moments[:, term] + np.sin(phase) @ moments[:, term + 1] for term in (0, 2))
    volume_m3 = np.pi * np.trapezoid(r**2, z)
    # The namelist's boron, argon and molybdenum at Zeff = 2.1, and its Ti = Te outside 0.75.
    charges, shares = np.array([5, 18, 31]), np.array([0.01, 0.0023, 0.0001])
    ions_per_electron = 1 - 1.1 * (shares @ (charges - 1)) / (shares @ (charges * (charges - 1)))
    r_over_a = np.linspace(0, 1, 101)
    ti = np.where(r_over_a < 0.78, profile("TI2"), profile("TEL"))
    energy_j_m3 = 1.5 * 1.602e-13 * profile("NEL") * (profile("TEL") + ions_per_electron * ti)
    return volume_m3, np.trapezoid(energy_j_m3, volume_m3 * area_share(r_over_a))


def test_the_real_cmod_bundle_gives_its_stored_energy_and_names_its_missing_radiation(data, tmp_path, capsys):
    folder = data / "transp/mitim_cmod"
    assert main([str(folder / "12345X01TR.DAT")]) == 0
    cdf = read_cdf(tmp_path / "12345X01.CDF")
    assert cdf["TIME"] == pytest.approx([0.8, 0.801, 0.802, 0.803])

    # The bundle leaves the inner surfaces open: take copies of the boundary, then the engine's own volumes.
    energy_j = integral(cdf, "UTHRM")[0]
    volume_m3, copies_j = cmod_energy_j(folder, np.square)
    assert cdf["PVOL"][0] == pytest.approx(1e6 * volume_m3, rel=1e-3)
    assert energy_j == pytest.approx(copies_j, rel=0.03)
    radii, volumes = (
        np.append(0, cdf["RMNMP"][0] / cdf["RMNMP"][0, -1]),
        np.append(0, cdf["DVOL"][0].cumsum()),
    )
    _, same_volumes_j = cmod_energy_j(folder, lambda x: np.interp(x**2, radii**2, volumes / volumes[-1]))
    assert energy_j == pytest.approx(same_volumes_j, rel=0.005)

    assert "MIT12345.BOL" in cdf.attributes["WITHHELD"]
    assert "MIT12345.BOL" in capsys.readouterr().out
    assert not {"PRAD", "PCNDE", "CONDE"} & set(cdf.variables)
    assert {"TAUEA", "H98Y2", "CONDI", "PIICH"} <= set(cdf.variables)


@pytest.mark.parametrize("arguments", [[], ["7A01"], ["7a01"], ["7A01TR.DAT"], ["."]])
def test_the_result_is_marked_as_ours_however_the_run_is_named(tmp_path, arguments):
    circular().write(tmp_path)
    assert main(arguments) == 0
    attributes = read_cdf(tmp_path / "7A01.CDF").attributes
    assert (attributes["ENGINE"], attributes["WITHHELD"]) == ("intershot-powerbalance", "")
    assert attributes["ENGINE_VERSION"]
    assert "TRANSP_version" not in attributes


def test_it_needs_one_namelist(tmp_path, capsys):
    assert main([]) == 1
    assert "no namelist *TR.DAT" in capsys.readouterr().err
    circular().write(tmp_path)
    (tmp_path / "7A02TR.DAT").touch()
    assert main([]) == 1
    assert "7A01TR.DAT, 7A02TR.DAT" in capsys.readouterr().err


def test_a_failure_gives_its_cause_and_no_result(tmp_path, capsys):
    circular().write(tmp_path)
    (tmp_path / "T7.TER").unlink()
    assert main([]) == 1
    assert "T7.TER" in capsys.readouterr().err
    assert not list(tmp_path.glob("*CDF*"))


def test_it_replaces_its_own_result_but_never_transp_s(tmp_path, capsys):
    circular().write(tmp_path)
    assert (main([]), main([])) == (0, 0)
    theirs = format_cdf(Cdf({"TIME": Variable(("TIME",), np.ones(1))}, {"TRANSP_version": "21.4.0"}))
    (tmp_path / "7A01.CDF").write_bytes(theirs)
    assert main([]) == 1
    assert "another engine's result" in capsys.readouterr().err
    assert (tmp_path / "7A01.CDF").read_bytes() == theirs


def test_it_runs_without_the_orchestrator_s_dependencies(tmp_path, request):
    circular().write(tmp_path)
    script = (
        f"import sys; sys.path.insert(0, {str(request.config.rootpath)!r}); "
        "sys.modules.update(dict.fromkeys('pydantic django airflow typer rich f90nml mdsthin'.split())); "
        "from codes.transp.engine.cli import main; sys.exit(main([]))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "CONDE" in read_cdf(tmp_path / "7A01.CDF")
