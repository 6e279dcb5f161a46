import json

import pytest

from codes.errors import FormatError
from codes.inspection import inspect


@pytest.mark.parametrize(
    ("name", "kind", "key"),
    [
        ("mitim_cmod/MIT12345.RFP.gz", "ufile", "y"),
        ("goumiri_nstx/S133775.TER", "ufile", "f"),
        ("mitim_cmod/12345X01TR.DAT", "TRANSP namelist", "nshot"),
        ("eqdsk_from_cdf/123000X78.CDF", "CDF", "RMC00"),
        ("omas_d3d/state145419_02100.nc", "CDF", "namep"),
    ],
)
def test_real_files_are_recognised_and_give_strict_json(data, name, kind, key):
    found = json.loads(json.dumps(inspect(data / "transp" / name), allow_nan=False))
    assert found["format"] == kind
    assert found["values"][key]


def test_a_ufile_is_indexed_by_x_then_y_then_z(data):
    values = inspect(data / "transp/mitim_cmod/MIT12345.MRY")["values"]
    assert (values["x"][37], values["y"][1], values["z"][3]) == (0.8, 1, 4)
    assert values["f"][37][1][3] == 32.41772


def test_a_short_ufile_is_refused_with_the_counts(data, tmp_path):
    lines = (data / "transp/mitim_cmod/MIT12345.RBZ").read_text().splitlines()
    (tmp_path / "short").write_text("\n".join(lines[:-3]))
    with pytest.raises(FormatError, match=r"expected 170 numbers .* found 163"):
        inspect(tmp_path / "short")


def test_a_namelist_s_later_blocks_are_shown_with_their_times(tmp_path):
    (tmp_path / "run").write_text("NSHOT=1\n~update_time=2.5\nNLBEAM=F\n")
    assert inspect(tmp_path / "run")["values"] == {"nshot": 1, "~update_time": [2.5], "nlbeam@2.5": False}
