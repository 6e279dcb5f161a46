"""A `command` analysis's set-up: the program, what it is given, and what is kept of its output."""

import re
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from codes.command import templates
from codes.command.settings import Setting
from codes.protocol import Source
from connectors.config import Config, LocalPath

MAX_FILE_BYTES = 50_000_000

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")]
_NODE_PATH = re.compile(r"[.:]?[A-Z]\w{0,11}([.:][A-Z]\w{0,11})*", re.ASCII | re.IGNORECASE)
_CONTEXT = frozenset({"shot", "device", "signals"})


class File(Config):
    """A file for the program's folder. In the facility file a bare string is its text."""

    text: str | None = None
    """What it holds."""
    path: LocalPath | None = None
    """Or where to read it, afresh for each run."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"text": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.text is None) == (self.path is None):
            raise ValueError("give either text or path")
        return self

    def read(self) -> bytes:
        if self.path is None:
            return (self.text or "").encode()
        try:
            if self.path.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"{self.path} is over {MAX_FILE_BYTES} bytes; install it on the site")
            return self.path.read_bytes()
        except OSError as error:
            raise ValueError(f"{self.path} cannot be read: {error.strerror}") from None

    def read_text(self) -> str:
        return self.read().decode("utf-8-sig")


class Node(Config):
    """A node of the result tree. In the facility file a bare string is the variable."""

    variable: str = Field(min_length=1)
    """Its name in the program's output."""
    units: str = ""
    """The node's units; values that state other units in the output are converted."""
    axes: tuple[str, ...] = Field(default=(), max_length=3)
    """The output's variables that are its axes, outermost index first."""
    axis_units: tuple[str, ...] = ()
    """The same as `units`, for those axes."""

    @model_validator(mode="before")
    @classmethod
    def _from_variable(cls, value: object) -> object:
        return {"variable": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _units_match_axes(self) -> Self:
        if self.axis_units and len(self.axis_units) != len(self.axes):
            raise ValueError("axis_units needs one entry for each of axes")
        return self


class CommandSetup(Config):
    """The `setup` table of an analysis whose code is `command`."""

    command: tuple[str, ...] = Field(min_length=1)
    """The program and its arguments, each a template. It follows the site's engine command, if any."""
    signals: dict[Name, Source] = {}
    """The signals that the program is given, by name."""
    inputs: FileName = "inputs.json"
    """The file that holds the signals and settings: JSON, or netCDF if it ends in `.nc` or `.cdf`."""
    outputs: FileName = "outputs.json"
    """The file that the program writes, of either kind."""
    files: dict[FileName, File] = {}
    """Files that go to the program's folder as they are, such as a script."""
    templates: dict[FileName, File] = {}
    """Files in which `{{ name }}` is replaced by a setting, `shot`, `device` or one of `signals`."""
    nodes: dict[str, Node] = Field(min_length=1)
    """What to write to the result tree, by path, such as `.RESULTS:PEAK`."""
    settings: dict[Name, Setting] = {}
    """What a physicist may choose, by name."""

    @model_validator(mode="after")
    def _files_are_distinct(self) -> Self:
        names = [self.inputs, self.outputs, *self.files, *self.templates]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"the file name {min(repeated)} is used twice")
        for name in (self.inputs, self.outputs):
            if not name.lower().endswith((".json", ".nc", ".cdf")):
                raise ValueError(f"{name} must end in .json, .nc or .cdf")
        for file in self.files.values():
            file.read()
        return self

    @model_validator(mode="after")
    def _paths_fit_mdsplus(self) -> Self:
        for path in self.nodes:
            if not _NODE_PATH.fullmatch(path):
                raise ValueError(f"{path!r} is no node path: names have at most 12 letters, digits or _")
        if len(self.nodes_by_path) < len(self.nodes):
            raise ValueError("two of nodes are the same node: MDSplus ignores case")
        return self

    @model_validator(mode="after")
    def _placeholders_are_safe(self) -> Self:
        for name in self.settings:
            if name in _CONTEXT or name.startswith("model_") or hasattr(Config, name):
                raise ValueError(f"a setting cannot be called {name}")
        if unknown := self.placeholders() - _CONTEXT - set(self.settings):
            raise ValueError(f"{{{{ {min(unknown)} }}}} is not a setting, shot, device or signals")
        if templates.names_in(self.command[0], "command") & set(self.settings):
            raise ValueError("a setting cannot choose the program")
        free_text = {name for name, setting in self.settings.items() if setting.is_free_text}
        for option, argument in zip(self.command, self.command[1:], strict=False):
            if re.fullmatch("-[a-z]{0,3}c", option) and templates.names_in(argument, "command") & free_text:
                raise ValueError(f"free text cannot be part of the script after {option}; pass it after that")
        return self

    @property
    def nodes_by_path(self) -> dict[str, Node]:
        """The nodes under their paths as a tree model spells them."""
        return {("" if p[0] in ".:" else ":") + p.upper(): node for p, node in self.nodes.items()}

    def placeholders(self) -> set[str]:
        """The names that the command line and the templates use."""
        texts = [("command", argument) for argument in self.command]
        texts += [(name, file.read_text()) for name, file in self.templates.items()]
        return {name for where, text in texts for name in templates.names_in(text, where)}
