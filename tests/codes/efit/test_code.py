"""The whole code, from DIII-D's measured magnetics through an engine to the tree."""

import os
import sys

import pytest

from codes.efit.formats.afile import read_afile
from codes.efit.formats.kfile import read_kfile
from codes.protocol import Engine
from connectors.errors import PermanentError
from tests.codes.efit.shots import execute, measured_shot, prepare, waveform
from tests.needs import program

A = ".RESULTS.AEQDSK"


@pytest.fixture(params=["EFIT", "intershot-equilibrium"])
def engine(request, data):
    if request.param == "EFIT":
        # Its Green tables are made by its own tools, so they are where its installation says.
        command, tables = (str(program("efit")),), os.environ.get("link_efit", "")  # noqa: SIM112
    else:
        command = (sys.executable, "-c", "from codes.efit.engine.cli import main; main()")
        tables = str(data / "efit/machines/DIII-D")
    environment = {"link_efit": tables.rstrip("/"), "PYTHONPATH": str(request.config.rootpath)}
    return Engine(name=request.param, command=command, environment=environment)


@pytest.fixture
def shot(data):
    return measured_shot(data / "efit/diiid_186610_magnetics")


def test_measured_magnetics_give_efits_own_answer(data, shot, engine, tmp_path):
    setup, signals, times_ms = shot
    result = execute(*prepare(setup, signals, engine, times_ms=times_ms), engine, tmp_path)
    theirs = [read_afile(path.read_bytes()) for path in sorted(data.glob("efit/diiid_186610_magnetics/a*"))]
    assert (result.engine, result.shortfalls) == (engine.name, [])
    rmaxis_m = result.nodes[".RESULTS.GEQDSK:RMAXIS"].data
    assert rmaxis_m == pytest.approx([a.scalars["rm"] / 100 for a in theirs], abs=2e-3)
    assert result.nodes[f"{A}:Q95"].data == pytest.approx([a.scalars["q95"] for a in theirs], 0.01)
    assert result.nodes[f"{A}:LI"].data == pytest.approx([a.scalars["li"] for a in theirs], 0.02)


def test_a_real_snap_file_a_dead_probe_and_times_within_a_millisecond_are_fitted(
    data, shot, engine, tmp_path
):
    setup, signals, times_ms = shot
    own = setup["snaps"]["own"]
    in1 = read_kfile(own.read_bytes())["in1"]
    setup["snaps"] = {"usual": data / "efit/snap/efit_snap.dat_EFIT01"}
    setup["namelist"] = {
        "in1": {key: in1[key] for key in ("fwtsi", "fwtmp2", "bitmpi", "psibit", "bitfc", "vbit")}
    }
    signals["expmp20"] = waveform([0.0] * 4, "T", times_ms)
    result = execute(
        *prepare(setup, signals, engine, times_ms=[2400, 2400.25], ffprime_terms=3), engine, tmp_path
    )
    assert result.shortfalls == []
    assert list(result.quality["dropped_channels"]) == ["expmp20"]
    assert result.nodes[f"{A}:ATIME"].data.tolist() == [2400, 2400.25]
    assert result.nodes[f"{A}:Q95"].data == pytest.approx(2.944, 0.01)


def test_one_slice_that_fails_leaves_the_others(shot, engine, tmp_path):
    setup, signals, times_ms = shot
    signals["current"].data[1] *= -1
    result = execute(*prepare(setup, signals, engine, times_ms=times_ms[:3]), engine, tmp_path)
    assert result.nodes[f"{A}:ATIME"].data.tolist() == [2400, 2600]
    assert "at 2500 ms" in result.shortfalls[0]


def test_missing_tables_fail_the_run_with_the_cause(shot, engine, tmp_path):
    engine = engine.model_copy(
        update={"environment": engine.environment | {"link_efit": str(tmp_path / "gone")}}
    )
    with pytest.raises(PermanentError, match=r"Every slice failed.*gone"):
        execute(*prepare(*shot[:2], engine, times_ms=[2400]), engine, tmp_path)


@pytest.mark.parametrize("engine", ["intershot-equilibrium"], indirect=True)
def test_mse_reaches_the_open_engine_which_refuses_it(data, engine, tmp_path):
    setup, signals, _ = measured_shot(data / "efit/diiid_186610_mse")
    with pytest.raises(PermanentError, match=r"2 of 2 slices.*MSE"):
        execute(*prepare(setup, signals, engine, times_ms=[2400, 2500]), engine, tmp_path)
