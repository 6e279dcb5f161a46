import gzip
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from codes.errors import FormatError
from codes.transp.formats import ufile as module
from codes.transp.formats.ufile import Quantity, Scalar, Ufile, format_ufile, parse_ufile, read_ufile

NUMBERS = st.floats(-9e99, 9e99) | st.sampled_from([9.9999996, 0.99999995, 1e-99, 1e22, -0.0])
FUNCTIONS = arrays(float, array_shapes(max_dims=3, max_side=7), elements=NUMBERS)


def ufile_of(values, **fields):
    values = np.asarray(values, float)
    axes = tuple(Quantity(f"axis {i}", "cm", np.arange(size) - 1.5) for i, size in enumerate(values.shape))
    return Ufile(123456, "D3D", axes, Quantity("Te", "eV", values), **fields)


def by_columns(content):
    """Sizes and numbers as Fortran's formats would cut them out, sharing nothing with the reader."""
    lines = content.decode().splitlines()
    sizes = [int(line[1:11]) for line in lines if "PTS" in line[31:]]
    first = max(i for i, line in enumerate(lines) if "PTS" in line[31:]) + 1
    last = next(i for i, line in enumerate(lines) if "END-OF-DATA" in line)
    blocks = [line[1:] if len(line) % 13 else line for line in lines[first:last]]
    return sizes, [float(block[at : at + 13]) for block in blocks for at in range(0, len(block), 13)]


def real_files(data):
    paths = [*data.glob("transp/mitim_cmod/MIT*"), data / "transp/goumiri_nstx/S133775.TER"]
    assert len(paths) == 14
    return {
        path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in paths
    }


def flat(ufile):
    return np.concatenate([quantity.values.ravel("F") for quantity in (*ufile.axes, ufile.function)]).tolist()


def test_every_real_file_gives_the_numbers_in_its_columns(data):
    for path, content in real_files(data).items():
        ufile = read_ufile(path)
        assert (list(ufile.function.values.shape), flat(ufile)) == by_columns(content), path.name


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        bytes.lower,
        lambda text: text[: text.index(b" ;----END")].rstrip(),
        lambda text: re.sub(rb"(?m)^ ", b"", text),
        lambda text: re.sub(rb"[eE](?=[-+]\d\d)", b"D", text),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\n\n"),
    ],
    ids=["CRLF", "CR", "lower case", "no trailer", "no leading blank", "D exponents", "BOM and blank lines"],
)
def test_files_as_people_save_them_read_the_same(data, change):
    for name in ("mitim_cmod/MIT12345.MRY", "mitim_cmod/MIT12345.LIM", "goumiri_nstx/S133775.TER"):
        content = (data / "transp" / name).read_bytes()
        clean, changed = parse_ufile(content), parse_ufile(change(content))
        assert flat(changed) == flat(clean)
        assert changed.function.units.lower() == clean.function.units.lower()


def test_the_header_of_a_real_file_is_read(data):
    ufile = read_ufile(data / "transp/goumiri_nstx/S133775.TER")
    assert (ufile.shot, ufile.device, ufile.date, ufile.process_code) == (133775, "NSTX", "27May-2009", 2)
    assert [(axis.name, axis.units) for axis in ufile.axes] == [("time", "sec"), ("Radius", "cm")]


@given(FUNCTIONS)
def test_written_numbers_are_fortran_s_in_exact_columns(values):
    ufile = ufile_of(values)
    lines = format_ufile(ufile).decode().splitlines()
    header = 5 + 2 * values.ndim
    assert all(line[31] == ";" for line in lines[:header])
    assert lines[0][:17] == f" 123456D3D  {values.ndim} 0 6"
    assert all(re.fullmatch(r" ([ -]\d\.\d{6}E[+-]\d\d){1,6}", line) for line in lines[header:-1])
    assert len(lines[header:-1]) == sum(-(-size // 6) for size in (*values.shape, values.size))
    sizes, numbers = by_columns(format_ufile(ufile))
    assert tuple(sizes) == values.shape
    np.testing.assert_allclose(numbers, flat(ufile), rtol=5.001e-7, atol=1e-99)


@given(FUNCTIONS)
def test_what_is_written_reads_back(values):
    content = format_ufile(ufile_of(values))
    back = parse_ufile(content)
    assert flat(back) == by_columns(content)[1]
    np.testing.assert_allclose(back.function.values, values, rtol=5.001e-7, atol=1e-99)


@given(st.text(max_size=40))
def test_any_text_stays_in_its_field(text):
    ufile = ufile_of([1, 2], scalars=(Scalar(text, 3, text, text),), date=text, comments=text)
    ufile = replace(ufile, device=text, function=replace(ufile.function, name=text))
    back = parse_ufile(format_ufile(ufile))
    assert (back.function.values.tolist(), back.function.units, back.scalars[0].value) == ([1, 2], "eV", 3)


def test_a_file_of_scalars_alone_reads_back():
    ufile = Ufile(
        1, "MAST", scalars=(Scalar("IP", -1.25e6, "Current", "A"), Scalar("BT", 2)), comments="a; b\nc"
    )
    assert parse_ufile(format_ufile(ufile)) == ufile


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e100, 9.9999999e99])
def test_values_that_break_transp_are_refused(value):
    with pytest.raises(FormatError, match="Te: value 2 is"):
        format_ufile(ufile_of([1, value]))


def test_tiny_values_are_written_as_zero():
    assert b"  0.000000E+00 0.000000E+00\n" in format_ufile(ufile_of([1e-100, -1e-300]))


def test_a_seven_digit_shot_and_a_wrong_shape_are_refused():
    with pytest.raises(FormatError, match="six digits"):
        format_ufile(replace(ufile_of([1]), shot=1_000_000))
    with pytest.raises(FormatError, match="shape"):
        format_ufile(replace(ufile_of([1]), function=Quantity("Te", "eV", np.ones(2))))


def test_exponents_without_their_letter_are_read():
    content = format_ufile(ufile_of([1, 2, -3])).replace(b"2.000000E+00", b"2.000000-105")
    assert parse_ufile(content).function.values.tolist() == [1, 2e-105, -3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b" 3.000000E+00", b"", "expected 6 numbers for 3 points and their axes, found 5"),
        (b" 3.000000E+00", b" 3. 4.", "found 7"),
        (b" 3.000000E+00", b" NaN", "value 6 is 'nan'"),
        (b" 3.000000E+00", b" ************", "value 6"),
        (b"         3 ", b"9999999999 ", "found 6"),
    ],
)
def test_wrong_numbers_are_refused_with_the_counts(old, new, message):
    with pytest.raises(FormatError, match=message):
        parse_ufile(format_ufile(ufile_of([1, 2, 3])).replace(old, new))


def test_a_file_cut_anywhere_before_the_end_of_its_data_is_refused():
    content = format_ufile(ufile_of([[1, 2], [3, 4e10]], scalars=(Scalar("A", 1),)))
    for end in range(content.index(b"\n ;----END")):
        with pytest.raises(FormatError):
            parse_ufile(content[:end])


def test_a_damaged_or_oversized_gzip_file_is_refused(monkeypatch):
    zipped = gzip.compress(format_ufile(ufile_of(np.zeros(1000))))
    with pytest.raises(FormatError, match="cut off"):
        parse_ufile(zipped[:-20])
    monkeypatch.setattr(module, "MAX_BYTES", 10_000)
    with pytest.raises(FormatError, match="at most 10000 bytes"):
        parse_ufile(zipped)
