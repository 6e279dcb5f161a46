from pathlib import Path

import f90nml
import pytest

from codes.units import factor
from intershot.facility.load import load_facility


@pytest.fixture(scope="module")
def diii_d():
    return load_facility(Path(__file__).parents[2] / "deploy" / "diii-d.toml")


def test_the_example_has_each_way_to_reach_nersc_and_pppl(diii_d):
    ways = {name: (site.transfer.kind, site.launcher.kind) for name, site in diii_d.sites.items()}
    assert ways == {
        "nersc": ("ssh", "slurm"),
        "nersc_api": ("globus", "sfapi"),
        "pppl": ("ssh", "slurm"),
        "pppl_grid": ("ssh", "service"),
    }
    assert diii_d.sites["nersc"].launcher.pilots
    assert diii_d.sites["nersc_api"].ssh is None
    assert diii_d.upstream_first == ["efit01", "transp"]


def test_the_example_cannot_write_to_the_facilitys_own_result_trees(diii_d):
    assert [diii_d.result_tree(name) for name in diii_d.analyses] == ["S_EFIT01", "S_TRANSP"]


def test_its_channels_are_those_of_efits_newest_tables(diii_d, data):
    newest = max((data / "efit/machines/DIII-D/green").iterdir(), key=lambda folder: int(folder.name))
    machine = f90nml.read(newest / "mhdin.dat")["in3"]
    lists = diii_d.analyses["efit01"].setup.lists()
    assert [probe.name for probe in lists["probes"]] == [name.strip() for name in machine["mpnam2"]]
    assert [loop.name for loop in lists["flux_loops"]] == [name.strip() for name in machine["lpname"]]
    assert [coil.scale for coil in lists["f_coils"]] == machine["turnfc"]
    assert len(lists["e_coils"]) == max(machine["ecid"])


def test_every_signal_has_its_name_filled_in_and_units_that_we_know(diii_d):
    for analysis in diii_d.analyses.values():
        code = analysis.bound_code
        for source in code.sources(code.settings_model().model_validate(analysis.settings)).values():
            assert "{" not in source.expression
            assert all(
                factor(units, units) == 1 for units in filter(None, (source.units, *source.axis_units))
            )
