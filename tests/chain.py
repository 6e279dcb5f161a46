"""Runs an analysis with no service: nodes in, pieces executed by sh in a local folder, a result out."""

import json
import os
import subprocess
import sys
from dataclasses import replace

from codes.errors import FormatError
from codes.protocol import Engine, PieceOutput, RunContext
from codes.registry import find_code
from connectors.signals import Link, Missing


def open_engine(code, link_efit=None):
    module = {"efit": "codes.efit.engine.cli", "transp": "codes.transp.engine.cli"}[code]
    command = (sys.executable, "-c", f"import sys, {module} as cli; sys.exit(cli.main())")
    return Engine(
        name="open", command=command, environment={"link_efit": str(link_efit)} if link_efit else {}
    )


def fetch(source, nodes):
    """What MDSplus would give for an expression that is a node's path, such as `\\TREE::TOP.A:B`."""
    node = nodes.get(source.expression.upper().partition("TOP")[2])
    while isinstance(node, Link):
        node = nodes.get(node.path)
    if node is None:
        assert source.optional, f"{source.expression} is not in the tree"
        return Missing("no such node")
    axes = list(node.axes[: source.axes])
    for index, units in enumerate(source.axis_units):
        axes[index] = replace(axes[index], units=units)
    return replace(node, units=source.units or node.units, axes=tuple(axes))


def prepare(table, nodes, engine, shot, device="TEST", upstream=None):
    """The code and its plan, for an analysis's table in a facility file. `upstream` holds results by name."""
    kind = find_code(table["code"])
    code = kind(kind.setup_model.model_validate(table["setup"]))
    settings = code.settings_model().model_validate(table.get("settings", {}))
    signals = {
        name: fetch(source, upstream[source.analysis].nodes if source.analysis else nodes)
        for name, source in code.sources(settings).items()
    }
    context = RunContext(device, shot, engine, 1, lambda count: range(1, count + 1), table["tree"], 1, "")
    return code, code.prepare(context, settings, signals)


def execute(code, plan, engine, folder):
    outputs = {piece.name: _execute_piece(code, piece, engine, folder / piece.name) for piece in plan.pieces}
    return code.assemble(json.loads(json.dumps(plan.notes)), outputs)


def analyse(machine, shot, name, folder, engine=None, upstream=None, **settings):
    """The result of one of a simulated machine's analyses, by default from our open engine."""
    link_efit = machine.install(folder)
    table = machine.analyses(folder)[name]
    table["settings"] = table.get("settings", {}) | settings
    nodes = {path: node for phase in machine.data(shot).values() for path, node in phase.items()}
    engine = engine or open_engine(table["code"], link_efit)
    code, plan = prepare(table, nodes, engine, shot, machine.name, upstream)
    return execute(code, plan, engine, folder / f"{name}-{shot}")


def _execute_piece(code, piece, engine, folder):
    folder.mkdir(parents=True)
    for name, content in piece.files.items():
        (folder / name).write_bytes(content)
    done = subprocess.run(
        ["sh", "-c", piece.script],
        cwd=folder,
        env=os.environ | engine.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    files = {}
    for path in (folder / name for group in piece.outputs for name in group):
        if path.exists():
            try:
                files[path.name] = code.parse(path.name, path.read_bytes())
            except FormatError as error:
                files[path.name] = error
    return PieceOutput(done.returncode, done.stdout, files)
