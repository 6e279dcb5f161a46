import json

import pytest

from codes.errors import FormatError
from codes.inspection import inspect
from connectors.errors import PermanentError

MAGNETICS = "efit/diiid_186610_magnetics"


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("g[0-9]*", "g"),
        ("*.geq*", "g"),
        ("a[0-9]*", "a"),
        ("*.aeqdsk", "a"),
        ("k[0-9]*", "k"),
        ("m[0-9]*0", "m"),
    ],
)
def test_every_real_file_is_recognised_and_gives_strict_json(data, pattern, kind):
    paths = list(data.rglob(pattern))
    assert paths
    for path in paths:
        found = inspect(path)
        assert found["format"] == f"{kind}-file", path
        json.dumps(found, allow_nan=False)


def test_content_tells_the_format_whatever_the_name(data):
    assert inspect(data / "efit/iter_600803/m600803.04911")["format"] == "k-file"
    assert inspect(data / "efit/snap/efit_snap.dat_EFIT01")["format"] == "snap file"


def test_values_have_the_names_of_the_trees_nodes_or_the_namelists_keys(data):
    g, k = (inspect(data / MAGNETICS / f"{kind}186610.02400")["values"] for kind in "gk")
    assert (g["rmaxis"], g["mw"], len(g["psirz"][0]), g["nbbbs"]) == (1.74568393, 65, 65, 84)
    assert (k["ishot"], k["fitdelz"], k["fwtsi"][2], k["efitin.fwtsi"][2]) == (186610, True, 0, 1)


def test_what_is_not_finite_becomes_null(tmp_path):
    (tmp_path / "k").write_text("&in1 plasma = NaN coils = 1.0, Infinity /")
    assert inspect(tmp_path / "k")["values"] == {"plasma": None, "coils": [1, None]}


@pytest.mark.parametrize("kind", "kgam")
def test_a_cut_off_file_is_said_to_be_so(data, tmp_path, kind):
    content = (data / MAGNETICS / f"{kind}186610.02400").read_bytes()
    for length in (len(content) // 20, len(content) // 2):
        (tmp_path / "file").write_bytes(content[:length])
        with pytest.raises(FormatError, match="cut off"):
            inspect(tmp_path / "file")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"Dear all,\n", "no known format"), (None, "No such file")]
)
def test_anything_else_is_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(PermanentError, match=cause):
        inspect(tmp_path / "file")
