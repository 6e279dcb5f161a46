import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import netcdf_file

from codes.efit.formats.netcdf_record import pack_record

VALUES = st.integers(-(2**31), 2**31 - 1) | st.floats(width=32) | st.lists(st.floats(width=32), min_size=1)


@given(st.dictionaries(st.from_regex(r"[a-z]{1,9}", fullmatch=True), VALUES, min_size=1))
def test_scipy_reads_what_is_packed(values):
    content = pack_record("time", {name: (f"dim_{name}", np.array(value)) for name, value in values.items()})
    with netcdf_file(io.BytesIO(content)) as file:
        np.testing.assert_equal({name: stored[0] for name, stored in file.variables.items()}, values)
