import pytest

from codes.efit.engine.errors import InputError
from codes.efit.engine.options import read_options
from codes.efit.formats.kfile import read_kfile


@pytest.mark.parametrize(
    ("name", "causes"),
    [("mse/k186610.02400", ["MSE", "FWTGAM"]), ("kinetic/k186610.02400", ["kinetic", "KPRFIT"])],
)
def test_real_constraints_beyond_magnetics_are_refused_by_name(data, name, causes):
    with pytest.raises(InputError) as raised:
        read_options(read_kfile((data / f"efit/diiid_186610_{name}").read_bytes()))
    assert all(cause in str(raised.value) for cause in causes)


@pytest.mark.parametrize(
    ("group", "key", "value"),
    [
        ("in1", "ifitvs", 1),
        ("in1", "nbdry", 4),
        ("in1", "kzeroj", 1),
        ("in1", "iconvr", 3),
        ("in1", "kprfit", 1),
        ("in1", "vcurfb", [1.0, 500.0]),
        ("edgep", "kppfnc", 3),
        ("inwant", "fli", 1.0),
        ("ins", "fwtgam", [None, None, 1.0]),
        ("inece", "kfitece", 1),
        ("invt", "kvtor", 1),
        ("ink", "symmetrize", True),
        ("profile_ext", "geqdsk_ext", "g1.1"),
    ],
)
def test_an_option_that_would_change_the_answer_is_refused_by_name(group, key, value):
    with pytest.raises(InputError, match=f"does not implement .*{key.upper()}"):
        read_options({"in1": {}} | {group: {key: value}})


def test_data_for_a_constraint_that_is_off_is_accepted():
    kfile = {"in1": {"kwwknt": 3, "pressr": [1.0]}, "ins": {"tgamma": [0.1], "fwtgam": [0.0]}}
    assert read_options(kfile) == read_options({"in1": {}})
