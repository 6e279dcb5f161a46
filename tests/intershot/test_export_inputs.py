"""A simulated shot through EFIT and then TRANSP, by both back ends, with the open engines."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from codes.protocol import Engine
from codes.registry import find_code
from codes.transp.formats.namelist import read_namelist
from intershot.export_inputs import main
from intershot.simulator.tokamak.machine import Tokamak
from tests.codes.transp.served import SHOT, analyse, plainly, store_shot
from tests.codes.transp.shots import ENGINE
from tests.connectors.mdsplus.servers import server  # noqa: F401


@pytest.fixture(scope="module")
def runs(server, tmp_path_factory):  # noqa: F811
    """The server's address, a folder with each back end's pieces, and their results."""
    folder, tokamak = tmp_path_factory.mktemp("runs"), Tokamak()
    environment = {"link_efit": f"{tokamak.install(folder)}/", "XDG_CACHE_HOME": str(folder / "cache")}
    efit = Engine(name="open", command=("intershot-equilibrium",), environment=environment)
    store_shot(server.address)

    def run(name, engine, tree, setup, **settings):
        table = tokamak.analyses(folder)[name]
        kind = find_code(table["code"])
        code = kind(kind.setup_model.model_validate(table["setup"] | setup))
        return analyse(
            server.address, code, table.get("settings", {}) | settings, engine, tree, folder / tree
        )

    run("efit01", efit, "efit01", {})
    results = {end: run("transp", ENGINE, end, {"back_end": end}, windows=2) for end in ("ufiles", "mdsplus")}
    return server.address, folder, results


@pytest.mark.parametrize("back_end", ["ufiles", "mdsplus"])
def test_plain_mdsthin_reads_a_stored_energy_within_3_percent_of_the_truth(runs, back_end):
    address, _, results = runs
    with plainly(address, back_end) as get:
        times_s = get(r"\TOP.OUTPUTS.ONE_D:TIME1D")
        energy_j = (get(r"data(\TOP.OUTPUTS.TWO_D:UTHRM)") * get(r"data(\DVOL)")).sum(axis=1)
        assert get(r"\TOP.OUTPUTS.TWO_D:CONDE:XAXIS") == "XB"
        assert get(r"\TOP:SOURCE_SHOT") == SHOT
    error = energy_j / Tokamak().truth(SHOT).at(times_s).thermal_energy_j - 1
    assert np.quantile(np.abs(error), 0.9) < 0.03
    assert results[back_end].quality["kinetic_over_magnetic_energy"] == pytest.approx(1, abs=0.1)
    assert results[back_end].shortfalls == []


def test_the_site_exports_the_bundle_that_would_have_been_shipped(runs):
    shipped = list((runs[1] / "ufiles").glob("*/*"))
    assert len(shipped) > 30
    for path in shipped:
        exported = runs[1] / "mdsplus" / path.parent.name / path.name
        if path.suffix == ".DAT":
            assert read_namelist(exported) == read_namelist(path)
        else:
            assert exported.read_bytes() == path.read_bytes(), path.name


def test_an_absent_pulse_is_named_and_nothing_is_written(runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([runs[0], "mdsplus", "5", "10001A01"]) == 1
    assert "mdsplus pulse 5 does not exist" in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_a_site_needs_only_numpy_and_mdsthin_for_it():
    script = "import sys, intershot.export_inputs; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"django", "airflow", "pydantic", "scipy", "psutil"} & set(imported)
