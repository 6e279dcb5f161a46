"""The `command` code: any program, described in the facility file alone."""

import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np

from codes.command.exchange import Variables, format_inputs, parse_outputs
from codes.command.settings import settings_for
from codes.command.setup import CommandSetup, Node
from codes.command.templates import render
from codes.errors import FormatError
from codes.protocol import Code, Piece, PieceOutput, Plan, Result, RunContext, Signals, Source
from codes.units import convert
from connectors.config import Config
from connectors.errors import PermanentError
from connectors.signals import Missing, Signal, TreeModel

_PIECE = "main"
_LOG_LINES = 8


class Command(Code[CommandSetup, Config]):
    needs_engine = False
    setup_model = CommandSetup

    def settings_model(self) -> type[Config]:
        return settings_for(self.setup.settings, self.setup.placeholders())

    def tree_model(self) -> TreeModel:
        return TreeModel(
            {path: "signal" if n.axes else "any" for path, n in self.setup.nodes_by_path.items()}
        )

    def sources(self, settings: Config) -> Mapping[str, Source]:
        return self.setup.signals

    def prepare(self, context: RunContext, settings: Config, signals: Signals) -> Plan:
        setup = self.setup
        present = {name: signal for name, signal in signals.items() if isinstance(signal, Signal)}
        scalars = {"shot": context.shot, "device": context.device, **settings.model_dump()}
        values = {**scalars, "signals": present}
        try:
            # A template on disk may have come to use a setting since these were checked.
            self.settings_model().model_validate(settings.model_dump())
            files = {name: file.read() for name, file in setup.files.items()}
            files |= {n: render(file.read_text(), n, values).encode() for n, file in setup.templates.items()}
            files[setup.inputs] = format_inputs(setup.inputs, scalars, present)
            arguments = [render(argument, "The command", values) for argument in setup.command]
        except ValueError as error:
            raise PermanentError(str(error)) from None
        script = shlex.join([*context.engine.command, *arguments]) + "\n"
        if (program := arguments[0].removeprefix("./")) in files:
            script = f"chmod +x {program}\n{script}"
        shortfalls = [
            f"The program ran without {name}: {signal.reason.rstrip('.')}."
            for name, signal in signals.items()
            if isinstance(signal, Missing)
        ]
        piece = Piece(_PIECE, files, script, [[setup.outputs]])
        return Plan([piece], {"engine": context.engine.name, "shortfalls": shortfalls})

    def parse(self, filename: str, content: bytes) -> Variables:
        return parse_outputs(filename, content)

    def assemble(self, notes: Mapping[str, Any], outputs: Mapping[str, PieceOutput]) -> Result:
        variables = self._variables(outputs[_PIECE])
        nodes, faults = {}, []
        for path, node in self.setup.nodes_by_path.items():
            try:
                nodes[path] = _value(node, variables)
            except PermanentError as error:
                faults.append(f"{path} is not written: {error}.")
        if not nodes:
            raise PermanentError(" ".join(faults))
        quality = {
            self.setup.nodes_by_path[path].variable: value.data.item()
            for path, value in nodes.items()
            if isinstance(value, Signal) and value.data.ndim == 0
        }
        return Result(nodes, notes["engine"], shortfalls=[*notes["shortfalls"], *faults], quality=quality)

    def _variables(self, output: PieceOutput) -> Variables:
        variables: Variables | FormatError | None = output.files.get(self.setup.outputs)
        if output.exit_status or variables is None:
            cause = f"exit status {output.exit_status}" if output.exit_status else f"no {self.setup.outputs}"
            log = "\n".join(line[:300] for line in output.log.strip().splitlines()[-_LOG_LINES:])
            raise PermanentError(f"The program ended with {cause}. Its log ends:\n{log or '(empty)'}")
        if isinstance(variables, FormatError):
            raise variables
        return variables


def _value(node: Node, variables: Variables) -> Signal | str:
    value = _variable(node.variable, node.units, variables)
    if isinstance(value, str):
        if node.units or node.axes:
            raise PermanentError(f"{node.variable} is the text {value[:40]!r}, where numbers are wanted")
        return value
    if not np.isfinite(value.data).any():
        raise PermanentError(f"{node.variable} holds no finite number")
    axes = []
    for name, units in zip(node.axes, node.axis_units or [""] * len(node.axes), strict=True):
        axis = _variable(name, units, variables)
        if isinstance(axis, str) or axis.data.ndim != 1:
            raise PermanentError(f"its axis {name} is not a list of numbers")
        axes.append(axis)
    if axes and (lengths := tuple(axis.data.size for axis in axes)) != value.data.shape:
        raise PermanentError(f"{node.variable} has the shape {value.data.shape}, and its axes {lengths}")
    return Signal(value.data, value.units, tuple(reversed(axes)))


def _variable(name: str, units: str, variables: Variables) -> Signal | str:
    if name not in variables:
        raise PermanentError(f"the output has no {name}, only {', '.join(list(variables)[:20]) or 'nothing'}")
    value = variables[name]
    if isinstance(value, FormatError):
        raise value
    if isinstance(value, str) or units in ("", value.units):
        return value
    return Signal(np.asarray(convert(value.data, value.units, units)) if value.units else value.data, units)
