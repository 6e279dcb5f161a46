"""Follows the tutorials, and the TRANSP page's example, by their own code blocks in the demo's facility."""

import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from codes.protocol import Engine
from intershot.facility.load import load_facility
from intershot.simulator.tokamak.machine import Tokamak
from intershot.simulator.world import World
from tests.codes.transp.served import SHOT, analyse, plainly, store_shot

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language, page="adding-a-code.md"):
    return re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World(Tokamak(), tmp_path_factory.mktemp("demo"), 0, 30) as world:
        store_shot(world.mdsplus.address)
        yield world


def follow(world, name, pasted, folder):
    """Paste it into the demo's facility file, and run that analysis of a shot."""
    path = world.facility_file.with_name(f"{name}.toml")
    path.write_text(f"{world.facility_file.read_text()}\n{pasted}")
    facility = load_facility(path)
    analysis = facility.analysis(name)
    engine = facility.sites[analysis.sites[0]].engines.get(analysis.code, Engine(name=name))
    return analyse(
        world.mdsplus.address, analysis.bound_code, analysis.settings, engine, analysis.tree, folder
    )


def test_the_command_tutorial_finds_the_peak_current(world, tmp_path):
    result, truth = follow(world, "peak", blocks("toml")[0], tmp_path), Tokamak().truth(SHOT)
    flat_s = truth.time_s[truth.current_a > 0.9 * truth.current_a.max()]
    with plainly(world.mdsplus.address, "PEAK") as get:
        # The raw signal also picks up the solenoid.
        assert get("PEAK") == pytest.approx(truth.current_a.max(), rel=0.03)
        assert get("FLAT_TOP") == pytest.approx(np.ptp(flat_s), abs=0.1)
        assert get("FRACTION").max() == 1
        assert get("units_of(dim_of(FRACTION))") == "ms"
    assert result.shortfalls == []


def test_the_plug_in_tutorial_adds_up_the_charge(world, tmp_path, monkeypatch):
    _, project, pasted = blocks("toml")
    # What installing the package leaves: its module, and its entry points.
    (tmp_path / "intershot_charge.py").write_text(blocks("python")[0])
    (tmp_path / "intershot_charge-1.0.dist-info").mkdir()
    groups = tomllib.loads(project)["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {target}\n" for group in groups for name, target in groups[group].items()]
    (tmp_path / "intershot_charge-1.0.dist-info/entry_points.txt").write_text("".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    try:
        result = follow(world, "charge", pasted, tmp_path)
    finally:
        sys.modules.pop("intershot_charge", None)
    truth = Tokamak().truth(SHOT)
    with plainly(world.mdsplus.address, "CHARGE") as get:
        assert get("CHARGE") == pytest.approx(np.trapezoid(truth.current_a, truth.time_s), rel=0.03)
    assert result.engine == "awk"


def test_the_transp_pages_example_is_valid_and_names_the_demos_signals(world):
    analysis, engine = map(tomllib.loads, blocks("toml", "transp.md"))
    tables = tomllib.loads(world.facility_file.read_text())
    tables["analyses"] |= analysis["analyses"]
    tables["sites"]["cluster"]["engines"] |= engine["sites"]["cluster"]["engines"]
    (path := world.facility_file.with_name("transp.toml")).write_text(tomli_w.dumps(tables))
    transp = load_facility(path).analysis("transp")
    sources = transp.bound_code.sources(transp.bound_code.settings_model()(**transp.settings))
    raw = {source.expression for source in sources.values() if not source.analysis}
    assert raw <= {rf"\WREN::TOP{node}" for node in Tokamak().data(SHOT)["kinetics"]}
