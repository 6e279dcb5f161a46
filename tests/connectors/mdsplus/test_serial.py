from contextlib import suppress

import mdsthin
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from connectors.mdsplus import serial, trees
from connectors.mdsplus.calls import Call
from connectors.mdsplus.connection import Connection, Query
from tests.connectors.mdsplus.servers import MODEL, start


@given(
    arrays.arrays(st.sampled_from(["i4", "f8"]), arrays.array_shapes(max_dims=3), elements=st.integers(0, 99))
)
def test_mdsthin_and_we_read_each_others_arrays(data):
    np.testing.assert_array_equal(
        mdsthin.Descriptor.unpack(serial.dumps(data).tobytes()).data(), data, strict=True
    )
    theirs = bytes(mdsthin.Dictionary({"key": [data, "text"]}).pack())
    np.testing.assert_array_equal(serial.loads(theirs)[b"key"][0], data, strict=True)


@given(cut=st.integers(0, 200), at=st.integers(0, 90), byte=st.integers(0, 255))
def test_damaged_bytes_give_a_value_or_a_value_error(cut, at, byte):
    damaged = bytearray(
        serial.dumps({b"key": serial.Record(serial.SIGNAL, [np.ones((2, 2)), None, b"text"])})
    )
    damaged[at] = byte
    with suppress(ValueError):
        assert isinstance(
            serial.loads(bytes(damaged[:cut])), dict | list | np.ndarray | bytes | serial.Record | None
        )


def test_vax_floats_read_as_the_server_converts_them(tmp_path):
    with start("mdsip", tmp_path) as server, Connection(server.address) as connection:
        trees.create_model(connection, "t", MODEL)
        for kind in "fdg":
            expression = f"{kind}_float([1.1d0,-2.25d0,0d0,1d30,-3d-20])"
            got = connection.read("t", -1, {"x": Query(expression)})["x"].data
            np.testing.assert_array_equal(got, connection.ask(Call(expression)).datum, strict=True)
