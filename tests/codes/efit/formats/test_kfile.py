import f90nml
import numpy as np
import pytest

from codes.efit.formats.kfile import file_name, read_kfile, write_kfile, write_kfiles
from codes.errors import FormatError
from codes.namelist import array, as_list


def test_a_real_file_of_each_kind_is_read_as_f90nml_reads_it(data):
    for path in {path.parent: path for path in sorted(data.rglob("k[0-9]*"))}.values():
        ours, theirs = read_kfile(path.read_bytes()), f90nml.read(path)
        assert ours.keys() == set(theirs)
        for name, group in theirs.items():
            for key, value in group.items():
                if isinstance(as_list(value)[0], list):
                    assert array(ours[name], key, (len(value[0]), 1))[-1, 0] == value[0][-1]
                else:
                    assert as_list(ours[name][key]) == as_list(value), (path, key)


def test_every_real_file_survives_being_written_again(data):
    for path in data.rglob("k[0-9]*"):
        groups = read_kfile(path.read_bytes())
        assert groups["in1"]["itime"] == int(path.suffix[1:6])
        assert f90_values(read_kfile(write_kfile(groups))) == f90_values(groups)


def f90_values(groups):
    return {(name, key): as_list(value) for name, group in groups.items() for key, value in group.items()}


def test_many_slices_share_what_does_not_vary():
    varying = {("in1", "itime"): np.array([1, 2]), ("in1", "coils"): np.array([[0.5, 1], [2, 3]])}
    second = write_kfiles({"in1": {"note": "100%d"}}, varying | {("in1", "fwtsi"): np.ones((2, 2))})[1]
    assert read_kfile(second) == {"in1": {"note": "100%d", "itime": 2, "coils": [2, 3], "fwtsi": [1, 1]}}


def test_a_cut_off_file_or_a_snap_file_is_refused(data):
    with pytest.raises(FormatError, match="&IN1 is cut off"):
        read_kfile((data / "efit/edited_runs/k186610.02400_minimal").read_bytes()[:4000])
    with pytest.raises(FormatError, match="no &IN1"):
        read_kfile((data / "efit/snap/efit_snap.dat_EFIT01").read_bytes())


def test_names_widen_as_efits_do():
    assert file_name("g", 39915, 317) == "g039915.00317"
    assert file_name("a", 1160930033, 123456, 50) == "a1160930033.123456_050"
    assert file_name("m", 1, -20) == "m000001.90020"
