import io
import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pydantic import ValidationError
from scipy.io import netcdf_file

from codes.command.code import Command
from codes.command.exchange import format_inputs, parse_outputs
from codes.command.setup import CommandSetup
from codes.errors import FormatError
from codes.protocol import Engine, PieceOutput, RunContext
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal
from tests.codes.transp.shots import execute

TE = Signal(
    np.arange(6.0).reshape(2, 3), "keV", (Signal(np.array([1.0, 2, 3]), "m"), Signal(np.ones(2), "s"))
)
LABEL = {"label": {"type": "text", "default": "a", "help": "A label."}}


def command(**setup):
    return Command(CommandSetup(**{"command": ["true"], "nodes": {":X": "x"}} | setup))


def prepare(code, signals=None, prefix=(), **settings):
    context = RunContext("WREN", 1160506007, Engine(name="mine", command=prefix), 1, range, "T", None, "")
    return code.prepare(context, code.settings_model()(**settings), signals or {})


def run(code, folder, *arguments, **settings):
    plan = prepare(code, *arguments, **settings)
    (piece,) = plan.pieces
    return code.assemble(plan.notes, {piece.name: execute(code, piece, folder / "piece")})


def assemble(content, **setup):
    code = command(**setup)
    files = {code.setup.outputs: code.parse(code.setup.outputs, content)}
    return code.assemble(prepare(code).notes, {"main": PieceOutput(0, "", files)})


def test_a_profile_goes_through_netcdf_with_its_axes_and_units(tmp_path):
    node = {"variable": "te", "units": "eV", "axes": ["te_axis1", "te_axis0"], "axis_units": ["ms", "m"]}
    code = command(command=["cp", "in.nc", "out.nc"], inputs="in.nc", outputs="out.nc", nodes={".a:te": node})
    result = run(code, tmp_path, {"te": TE, "other": Missing("no data")})
    te = result.nodes[".A:TE"]
    assert (te.units, te.data.tolist()) == ("eV", (1e3 * TE.data).tolist())
    assert [(axis.units, axis.data.tolist()) for axis in te.axes] == [("m", [1, 2, 3]), ("ms", [1e3, 1e3])]
    assert (result.engine, result.shortfalls) == ("mine", ["The program ran without other: no data."])
    assert netcdf_file(tmp_path / "piece/in.nc", mmap=False).shot == 1160506007


def test_the_sites_prefix_comes_first_and_each_argument_stays_whole(tmp_path):
    program = "import json, sys; json.dump({'x': '|'.join(sys.argv[1:])}, open('outputs.json', 'w'))"
    arguments = ["p.py", "{{ label }}", "$(touch made); '", "--shot={{ shot }}"]
    code = command(command=arguments, files={"p.py": program}, settings=LABEL)
    result = run(code, tmp_path, {}, (sys.executable,), label="two words")
    assert result.nodes[":X"] == "two words|$(touch made); '|--shot=1160506007"


def test_a_shipped_script_can_be_the_program(tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\necho '{\"x\": 2.5}' >outputs.json\n")
    result = run(command(command=["./run.sh"], files={"run.sh": {"path": tmp_path / "script"}}), tmp_path)
    assert result.quality == {"x": 2.5}


def test_a_template_gets_every_sample_of_a_long_signal():
    plan = prepare(command(templates={"in": "{{ signals.ip.data }}\n"}), {"ip": Signal(np.arange(5000))})
    assert plan.pieces[0].files["in"].split() == [b"%d" % n for n in range(5000)]


def test_a_template_that_needs_a_missing_signal_says_which():
    with pytest.raises(PermanentError, match=r"in cannot be filled in.*'ip'"):
        prepare(command(templates={"in": "{{ signals.ip.data }}"}), {"ip": Missing("no data")})


@pytest.mark.parametrize("use", [{"command": ["p", "{{ label }}"]}, {"templates": {"in": "x='{{ label }}'"}}])
@pytest.mark.parametrize("text", ["$(id)", "a;b", "a\n", "a'", "{{ 1 }}", "../a", "/a", "..", "-rf", "a -o"])
def test_text_that_a_program_could_take_for_more_is_refused(use, text):
    with pytest.raises(ValidationError, match="only words"):
        command(settings=LABEL, **use).settings_model()(label=text)


def test_text_that_only_the_inputs_file_carries_is_free():
    plan = prepare(command(settings=LABEL), label='"/χ\n{{ 1 }}')
    assert json.loads(plan.pieces[0].files["inputs.json"])["label"] == '"/χ\n{{ 1 }}'


def test_declared_settings_become_a_model_with_help_units_and_limits():
    declared = {
        "gain": {"type": "number", "default": 1, "minimum": 0, "maximum": 2, "units": "V", "help": "Gain."},
        "count": {"type": "integer", "default": 3, "help": "Count."},
        "fast": {"type": "boolean", "default": True, "help": "Fast."},
        "mode": {"type": "text", "default": "a/b", "choices": ["a/b", "c"], "help": "Mode."},
    }
    model = command(settings=declared).settings_model()
    gain = model.model_json_schema()["properties"]["gain"]
    assert [gain[key] for key in ("description", "units", "minimum", "maximum")] == ["Gain.", "V", 0, 2]
    assert model().model_dump() == {"gain": 1.0, "count": 3, "fast": True, "mode": "a/b"}
    for wrong in ({"gain": 3}, {"gain": "nan"}, {"count": 1.5}, {"mode": "d"}, {"other": 1}):
        with pytest.raises(ValidationError):
            model(**wrong)


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"command": ["{{ label }}"]}, "cannot choose the program"),
        ({"command": ["bash", "-lc", "{{ label }}"]}, "part of the script"),
        ({"command": ["p", "{{ lable }}"]}, "lable .* is not a setting"),
        ({"templates": {"in": "\n{{ a"}}, "in, line 2"),
        ({"templates": {"../in": ""}}, "pattern"),
        ({"files": {"inputs.json": ""}}, "used twice"),
        ({"files": {"a": {"path": "no/such/file"}}}, "cannot be read"),
        ({"outputs": "out.txt"}, "must end in"),
        ({"nodes": {"THIRTEEN_LONG": "x"}}, "at most 12"),
        ({"nodes": {"x": "x", ":X": "y"}}, "same node"),
        ({"settings": {"shot": LABEL["label"]}}, "cannot be called shot"),
        ({"settings": {"n": {"type": "integer", "default": 5, "maximum": 2, "help": "N."}}}, "default 5"),
    ],
)
def test_a_faulty_set_up_is_refused_with_its_cause(setup, message):
    with pytest.raises(ValidationError, match=message):
        command(**{"settings": LABEL} | setup)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo '{\"x\": 1}' >outputs.json; echo no licence; exit 3", "(?s)exit status 3.*no licence"),
        ("true", "no outputs.json"),
        ("echo '{\"x\": ' >outputs.json", "outputs.json cannot be read"),
        ("echo '{\"y\": 1}' >outputs.json", "has no x, only y"),
    ],
)
def test_a_program_that_gives_nothing_usable_fails_with_its_cause(script, message, tmp_path):
    with pytest.raises(PermanentError, match=message):
        run(command(command=["sh", "-c", script]), tmp_path)


def test_a_malformed_variable_costs_only_its_own_node():
    output = {"x": [1, None], "ragged": [[1], [1, 2]], "t": [1, 2, 3], "words": ["1", "2"], "none": None}
    nodes = {name: name for name in ("x", "ragged", "words", "none")} | {
        "y": {"variable": "x", "axes": ["t"]}
    }
    result = assemble(json.dumps(output).encode("utf-8-sig"), nodes=nodes)
    np.testing.assert_array_equal(result.nodes[":X"].data, [1, np.nan])
    assert [sentence.split()[0] for sentence in result.shortfalls] == [":RAGGED", ":WORDS", ":NONE", ":Y"]


def test_text_is_no_value_for_a_node_with_units():
    with pytest.raises(PermanentError, match=r"x is the text '1\.5'"):
        assemble(b'{"x": "1.5"}', nodes={"x": {"variable": "x", "units": "A"}})


def test_packed_netcdf_values_are_unpacked():
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as file:
        file.createDimension("n", 2)
        packed = file.createVariable("x", "h", ["n"])
        packed[:] = [10, -1]
        packed.scale_factor, packed._FillValue = 0.5, np.int16(-1)
        file.flush()
        content = buffer.getvalue()
    np.testing.assert_array_equal(assemble(content, outputs="o.nc").nodes[":X"].data, [5, np.nan])
    for damaged in (content[:-3], content[:30], b"\x89HDF"):
        with pytest.raises(FormatError, match=r"o\.nc cannot be read"):
            parse_outputs("o.nc", damaged)


def test_netcdf_units_may_be_the_number_one():
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as file:
        share = file.createVariable("x", "d", [])
        share.data[...], share.units = 0.5, 1
        file.flush()
        content = buffer.getvalue()
    result = assemble(content, outputs="o.nc", nodes={"x": {"variable": "x", "units": "%"}})
    assert result.nodes[":X"].data == pytest.approx(50)


@given(arrays(float, array_shapes(min_dims=0, max_dims=3), elements=st.floats(-1e30, 1e30) | st.just(np.nan)))
def test_signals_survive_either_format_exactly(values):
    signals = {"x": Signal(values, "m")}
    as_json = json.dumps(json.loads(format_inputs("a.json", {}, signals))["signals"], allow_nan=False)
    for name, content in (("a.json", as_json.encode()), ("a.nc", format_inputs("a.nc", {}, signals))):
        read = parse_outputs(name, content)["x"]
        np.testing.assert_array_equal(read.data, values, strict=True)
        assert read.units == "m"
