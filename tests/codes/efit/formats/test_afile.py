import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codes.efit.formats.afile import ARRAYS, SCALARS, AFile, read_afile, write_afile
from codes.efit.formats.gfile import read_gfile
from codes.errors import FormatError


def test_every_real_file_agrees_with_the_gfile_beside_it(data):
    pairs = [(path, path.with_name(f"g{path.name[1:]}")) for path in data.glob("efit/**/a[0-9]*")]
    pairs = [(a, g) for a, g in pairs if g.exists() and "vacuum" not in str(a)]
    assert len(pairs) > 25
    for a_path, g_path in pairs:
        a, g = read_afile(a_path.read_bytes()), read_gfile(g_path.read_bytes())
        assert a.time_ms == float(a_path.suffix[1:].replace("_", "."))
        assert (a.scalars["rm"] / 100, a.scalars["ipmhd"]) == pytest.approx((g.rmaxis, g.cpasma))
        assert a.scalars["rmidout"] == pytest.approx(g.rbbbs.max(), 0.05)


def test_a_file_from_an_older_efit_lacks_only_the_newest_values(data):
    a = read_afile((data / "equilibrium-files/freeqdsk/test_1.aeqdsk").read_bytes())
    assert (a.shot, a.limloc, a.scalars["li3"]) == (45272, "SNT", 0.572921216)
    assert list(a.scalars) == list(SCALARS[:-4])


def test_a_written_file_is_efits_own_line_for_line(data):
    original = (data / "efit/diiid_186610_magnetics/a186610.02400").read_bytes()
    assert write_afile(read_afile(original)).splitlines() == original.splitlines()


@given(
    st.integers(0, 10**9 - 1),
    st.integers(-999, 10**8),
    st.lists(st.integers(0, 9), min_size=6, max_size=6),
    st.sampled_from(["", "IN", "SNB"]),
)
def test_what_is_written_is_read_back(shot, time_us, sizes, limloc):
    random = np.random.default_rng(shot).normal
    sizes = [sizes[0], sizes[0], sizes[1], *sizes[1:]]
    arrays = {name: random(size=size) for name, size in zip(ARRAYS, sizes, strict=True)}
    a = AFile(
        shot=shot,
        time_ms=time_us / 1000,
        scalars={n: random() for n in SCALARS},
        arrays=arrays,
        limloc=limloc,
    )
    again = read_afile(write_afile(a))
    assert (again.shot, again.time_ms, again.limloc, again.fit_type) == (shot, a.time_ms, limloc, "MAG")
    assert again.scalars == pytest.approx(a.scalars)
    for name in ARRAYS:
        assert again.arrays[name] == pytest.approx(arrays[name])


def test_a_file_cut_off_anywhere_in_its_numbers_is_refused(data):
    content = (data / "efit/diiid_186610_magnetics/a186610.02400").read_bytes()
    for length in range(45, content.rindex(b"E+") + 3, 7):
        with pytest.raises(FormatError, match="cut off"):
            read_afile(content[:length])


def test_a_gfile_is_refused(data):
    with pytest.raises(FormatError, match="not an a-file"):
        read_afile((data / "efit/diiid_186610_magnetics/g186610.02400").read_bytes())
