import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import netcdf_file

from codes.efit.formats.kfile import read_kfile
from codes.efit.formats.mfile import read_mfile, write_mfile
from codes.errors import FormatError


def test_every_real_file_holds_its_kfiles_measurements(data):
    paths = list(data.rglob("k[0-9]*[0-9]"))
    assert len(paths) > 25
    for path in paths:
        in1, m = (
            read_kfile(path.read_bytes())["in1"],
            read_mfile(path.with_name(f"m{path.name[1:]}").read_bytes()),
        )
        assert (m["shot"], m["time"]) == (in1["ishot"], in1["itime"])
        assert m["expmpi"] == pytest.approx(in1["expmp2"])


def test_every_real_file_is_read_as_scipy_reads_it(data):
    for path in data.rglob("m[0-9]*[09]"):
        ours = read_mfile(path.read_bytes())
        with netcdf_file(path, mmap=False) as theirs:
            assert ours.keys() == theirs.variables.keys()
            for name in ours.keys() - {"device"}:
                np.testing.assert_equal(ours[name].ravel(), theirs.variables[name].data.ravel())
        assert ours.get("device", "ITER") in ("DIII-D", "ITER")


@given(st.integers(4, 3000), st.binary(min_size=1, max_size=4))
def test_a_damaged_header_gives_no_other_error(data, place, damage):
    content = (data / "efit/edited_runs/subms/m186610.02400_250").read_bytes()
    with contextlib.suppress(FormatError):
        assert "time" in read_mfile(content[:place] + damage + content[place + len(damage) :])


@given(st.lists(st.floats(width=32), min_size=1), st.integers(0, 2**31 - 1))
def test_what_is_written_is_read_back(probes, shot):
    variables = {"shot": shot, "time": 2.5, "plasma": -1e6, "expmpi": probes, "cmpr2": probes, "other": [1.0]}
    np.testing.assert_equal(read_mfile(write_mfile(variables | {"eccurt": []})), variables)


def test_a_file_cut_off_anywhere_is_refused(data):
    content = (data / "efit/edited_runs/subms/m186610.02400_250").read_bytes()
    for length in range(4, len(content), 499):
        with pytest.raises(FormatError, match="cut off"):
            read_mfile(content[:length])


@pytest.mark.parametrize("name", ["efit/iter_600803/m600803.04911", "transp/eqdsk_from_cdf/123000X78.CDF"])
def test_a_file_of_another_kind_is_refused(data, name):
    with pytest.raises(FormatError, match="m-file"):
        read_mfile((data / name).read_bytes())
