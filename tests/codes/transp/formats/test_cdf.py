import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from codes.errors import FormatError
from codes.transp.formats.cdf import Cdf, Variable, format_cdf, parse_cdf, read_cdf


def test_a_whole_transp_run_is_read_without_its_padding(data):
    cdf = read_cdf(data / "transp/pyrokinetics_mast/22769Q02.CDF")
    te = cdf.variables["TE"]
    assert (len(cdf.variables), cdf.attributes["Runid"], cdf.attributes["shot"]) == (1851, "22769Q02", 22769)
    assert (te.dimensions, te.units, te.long_name) == (("TIME3", "X"), "EV", "ELECTRON TEMPERATURE")
    assert te.values.dtype.isnative
    np.testing.assert_allclose(cdf["UE"], 1.5 * 1.602e-19 * cdf["NE"] * cdf["TE"], rtol=1e-3)


def test_only_the_named_variables_are_kept(data):
    assert list(read_cdf(data / "transp/eqdsk_from_cdf/123000X78.CDF", {"XB", "NOPE"}).variables) == ["XB"]


@given(
    arrays("f4", array_shapes(min_dims=0, max_dims=2)), st.text(st.characters(codec="utf-8", min_codepoint=1))
)
def test_what_is_written_reads_back(values, text):
    variable = Variable(("TIME3", "X")[: values.ndim], values, "EV", "TEMPERATURE")
    back = parse_cdf(format_cdf(Cdf({"TE": variable}, {"WITHHELD": text, "shot": 3})))
    np.testing.assert_array_equal(back["TE"], values)
    assert back.variables["TE"].units == "EV"
    assert back.attributes == {"WITHHELD": text.rstrip(), "shot": 3}


def test_a_file_cut_anywhere_is_refused():
    content = format_cdf(Cdf({"TE": Variable(("X",), np.ones(5))}, {"a": "b"}))
    for end in range(len(content)):
        with pytest.raises(FormatError):
            parse_cdf(content[:end])


def test_netcdf_4_is_refused_with_the_remedy():
    with pytest.raises(FormatError, match="nccopy"):
        parse_cdf(b"\x89HDF\r\n")


def test_variables_that_disagree_on_a_dimension_are_refused():
    with pytest.raises(FormatError, match="NE has 3 points on X"):
        format_cdf(Cdf({"TE": Variable(("X",), np.ones(2)), "NE": Variable(("X",), np.ones(3))}))
