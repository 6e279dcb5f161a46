import io

import numpy as np
import pytest
from freeqdsk import geqdsk
from hypothesis import given
from hypothesis import strategies as st

from codes.efit.formats.gfile import GFile, read_gfile, write_gfile
from codes.errors import FormatError

THEIR_NAMES = {"xdim": "rdim", "rzero": "rcentr", "ssimag": "simagx", "ssibry": "sibdry", "cpasma": "cpasma"}
THEIR_NAMES |= {"rmaxis": "rmagx", "zmaxis": "zmagx", "rbbbs": "rbdry", "zbbbs": "zbdry", "ffprim": "ffprime"}
SAME_NAMES = ["zdim", "rleft", "zmid", "bcentr", "fpol", "pres", "pprime", "qpsi"]


def assert_freeqdsk_agrees(content):
    ours, theirs = read_gfile(content), geqdsk.read(io.StringIO(content.decode(errors="replace")))
    for name in [*THEIR_NAMES, *SAME_NAMES]:
        expected = getattr(theirs, THEIR_NAMES.get(name, name))
        np.testing.assert_equal(getattr(ours, name), [] if expected is None else expected, name)
    np.testing.assert_equal(ours.psirz, theirs.psi.T)
    np.testing.assert_equal(ours.lim.T, [theirs.rlim, theirs.zlim])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_real_file_is_read_as_freeqdsk_reads_it(data):
    paths = [*data.rglob("g[0-9]*"), *data.rglob("*.geq*")]
    assert len(paths) > 40
    for path in paths:
        assert_freeqdsk_agrees(path.read_bytes())


def test_freeqdsk_reads_what_is_written_and_the_numbers_are_efits_own(data):
    original = (data / "efit/diiid_186610_magnetics/g186610.02400").read_bytes()
    written = write_gfile(read_gfile(original))
    assert_freeqdsk_agrees(written)
    assert written.splitlines()[1:985] == original.splitlines()[1:985]


@given(st.sampled_from([2, 5, 33, 1025]), st.sampled_from([2, 7, 1025]), st.integers(0, 7), st.booleans())
def test_what_is_written_is_read_back(width, height, points, has_rhovn):
    random = np.random.default_rng(points).normal
    shapes = dict.fromkeys(["fpol", "pres", "ffprim", "pprime", "qpsi", *["rhovn"] * has_rhovn], width)
    shapes |= {"psirz": (height, width), "rbbbs": points, "zbbbs": points, "lim": (points // 2, 2)}
    shapes |= {name: None for name, kind in GFile.__annotations__.items() if kind is float}
    values = {name: random(size=shape) for name, shape in shapes.items()}
    again = read_gfile(write_gfile(GFile(case="A case 12", **values)))
    assert (again.case, again.rhovn is not None) == ("A case 12", has_rhovn)
    for name, value in values.items():
        np.testing.assert_allclose(getattr(again, name), value, 1e-8)


@pytest.mark.parametrize(
    ("length", "place"),
    [(200, "header"), (3000, "FFPRIM"), (40_001, "PSIRZ"), (78_000, "limiter"), (95_000, "namelists")],
)
def test_a_cut_off_file_says_where_it_ends(data, length, place):
    with pytest.raises(FormatError, match=f"cut off.*{place}"):
        read_gfile((data / "efit/diiid_186610_magnetics/g186610.02400").read_bytes()[:length])


@pytest.mark.parametrize(("kind", "cause"), [("a", "not a g-file"), ("k", "not a g-file"), ("m", "binary")])
def test_a_file_of_another_kind_is_refused(data, kind, cause):
    with pytest.raises(FormatError, match=cause):
        read_gfile((data / f"efit/diiid_186610_magnetics/{kind}186610.02400").read_bytes())
