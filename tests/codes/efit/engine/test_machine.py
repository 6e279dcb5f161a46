import shutil

import numpy as np
import pytest

from codes.efit.engine.errors import InputError
from codes.efit.engine.library import Library
from codes.efit.engine.machine import read_machine
from codes.efit.engine.model import Model
from tests.codes.efit.engine.runs import assert_close, result


def test_every_real_machine_has_finite_tables(data):
    paths = list((data / "efit/machines").rglob("mhdin.dat"))
    assert len(paths) == 15
    for path in paths:
        machine = read_machine(path.read_bytes())
        model = Model(machine, 5, 5)
        signals, flux = model.circuit_tables(with_vessel=True)
        assert signals.shape[1] == len(machine.loops_m) + len(machine.probes.centres_m)
        assert all(np.isfinite(table).all() for table in (signals, flux, model.plasma_signals)), path


def test_coils_give_the_readings_that_efit_computes_for_them(data, library):
    _, a, m = result("186610.02400", data / "efit/diiid_186610_vacuum")
    signals, _ = library.model(186610, {}).circuit_tables(with_vessel=False)
    readings = np.append(m["ccbrsp"], m["eccurt"]) @ signals
    assert_close(readings, np.append(m["csilop"] + a.scalars["psiref"], m["cmpr2"]), 1e-4, "readings")


@pytest.mark.parametrize(("shot", "period"), [(181291, 168191), (181292, 181292), (999999, 197555)])
def test_a_shot_takes_the_latest_period_that_has_begun(link, shot, period):
    model = Library(str(link), 5, 5).model(shot, {})
    assert model.machine.description == (link / f"green/{period}/mhdin.dat").read_bytes()


def test_an_edited_machine_gets_new_tables(link, tmp_path):
    path = tmp_path / "green/0/mhdin.dat"
    path.parent.mkdir(parents=True)
    shutil.copyfile(link / "green/181292/mhdin.dat", path)
    before = Library(str(tmp_path), 5, 5).model(1, {}).plasma_signals
    path.write_text(path.read_text().replace("RSI = 0.8929", "RSI = 0.9929"))
    changed = (Library(str(tmp_path), 5, 5).model(1, {}).plasma_signals != before).any(axis=0)
    assert np.flatnonzero(changed).tolist() == [0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("magpri=76", "magpri=77", "76 of the 77 values of XMP2"),
        ("nsilop=44", "nsilop=99999999", "NSILOP"),
        ("RLEFT = 0.84", "RLEFT = 3.0", "RLEFT < RRIGHT"),
        ("FCID = 1 ", "FCID = 19 ", "FCID"),
        ("IGRID = 1", "NSHIFTRZ = 0 1", "NSHIFTRZ"),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(link, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_machine((link / "green/181292/mhdin.dat").read_text().replace(old, new).encode())
