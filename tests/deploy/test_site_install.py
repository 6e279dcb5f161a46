"""A site gets the wheel and four libraries, and no Airflow or Django."""

import shutil
import subprocess
import sys
import venv
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

import pytest

from codes.efit.formats.gfile import read_gfile
from codes.transp.formats.cdf import read_cdf
from codes.transp.formats.namelist import read_namelist
from connectors.mdsplus import trees
from connectors.mdsplus.connection import Connection
from connectors.signals import TreeModel
from intershot.local.ports import free_port
from intershot.simulator.mdsplus.server import LocalMdsplus

ROOT = Path(__file__).parents[2]
LIBRARIES = ("numpy", "scipy", "f90nml", "mdsthin")


@pytest.fixture(scope="module")
def site_programs(tmp_path_factory):
    """The `bin` of a new environment. The libraries are linked from ours, to spare a download."""
    folder = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "--no-compile"]
    subprocess.run([*pip, "--no-deps", "--no-index", *folder.glob("*.whl")], check=True)
    [packages] = folder.glob("lib/python*/site-packages")
    for library in map(distribution, LIBRARIES):
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            (packages / top).symlink_to(library.locate_file(top))
    return folder / "bin"


def run(programs, folder, name, *arguments, answers="", **environment):
    done = subprocess.run(
        [programs / name, *map(str, arguments)],
        cwd=folder,
        env={"OPENBLAS_NUM_THREADS": "1", "XDG_CACHE_HOME": str(folder), **environment},
        input=answers,
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stderr


def test_the_site_has_none_of_the_server_side_libraries(site_programs, tmp_path):
    for library in ("django", "airflow", "pydantic"):
        assert "ModuleNotFoundError" in run(site_programs, tmp_path, "python", "-c", f"import {library}")[1]


def test_the_equilibrium_engine_reconstructs_a_real_slice(site_programs, tmp_path, data):
    shutil.copy(data / "efit/diiid_186610_magnetics/k186610.02600", tmp_path / "k")
    link = {"link_efit": f"{data}/efit/machines/DIII-D/"}
    assert run(site_programs, tmp_path, "intershot-equilibrium", 33, answers="2\n1\nk\n", **link) == (0, "")
    assert 1.6 < read_gfile((tmp_path / "g186610.02600").read_bytes()).rmaxis < 1.9


def test_the_power_balance_analyses_a_real_bundle(site_programs, tmp_path, data):
    namelist = data / "transp/mitim_cmod/12345X01TR.DAT"
    assert run(site_programs, tmp_path, "intershot-powerbalance", namelist)[0] == 0
    assert len(read_cdf(tmp_path / "12345X01.CDF")["TIME"]) == 4


def test_the_export_step_reads_a_namelist_from_mdsplus(site_programs, tmp_path):
    with (
        LocalMdsplus(tmp_path / "mdsplus", free_port(), free_port()) as server,
        Connection(server.address) as mdsplus,
    ):
        trees.create_model(mdsplus, "TRANSP", TreeModel({":NAME_LIST": "text"}))
        trees.create_pulse(mdsplus, "TRANSP", 7)
        mdsplus.write("TRANSP", 7, {":NAME_LIST": "NSHOT=123456\nTINIT=1.0\nFTIME=2.0"})
        arguments = (server.address, "TRANSP", 7, "123456A01")
        assert run(site_programs, tmp_path, "intershot-export-inputs", *arguments) == (0, "")
    assert read_namelist(tmp_path / "123456A01TR.DAT").values["ftime"] == 2


def test_the_wheel_has_the_files_that_are_not_python(site_programs):
    [wheel] = site_programs.parent.glob("*.whl")
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {"dags/.airflowignore", "intershot/facility/starter.toml", "intershot/sites/run.sh"} <= names
