"""What a code is to the rest of Intershot. Stages know no code by name, and codes know no site."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field, model_validator

from codes.display import Display, every_signal
from codes.errors import FormatError
from connectors.config import Config
from connectors.signals import Missing, Signal, TreeModel, Value


class Source(Config):
    """Where an input signal comes from. In the facility file a bare string is the expression."""

    expression: str = Field(min_length=1)
    """A TDI expression, such as a node's path or `ptdata2("ip", $SHOT)`."""
    tree: str | None = None
    """The tree to open at the shot; by default the machine's own."""
    server: str | None = None
    """One of the facility's MDSplus servers; by default the first."""
    analysis: str | None = None
    """Evaluate it in this analysis's result for the shot, in place of `tree`."""
    axes: int = Field(default=1, ge=0, le=3)
    """How many of its axes (`dim_of`) to read."""
    time_base: str | None = None
    """A name shared by signals whose first axis is the same, so that it is read once."""
    units: str | None = None
    """Its units, where MDSplus has none or wrong ones."""
    axis_units: tuple[str, ...] = ()
    """The same for its axes."""
    optional: bool = False
    """Whether a run goes on without it."""
    final_after: str | None = None
    """A phase after which it never changes, so that analyses which start at different times can share it."""

    @model_validator(mode="before")
    @classmethod
    def _from_expression(cls, value: object) -> object:
        return {"expression": value} if isinstance(value, str) else value


class Engine(Config):
    """The executable that a site runs for a code."""

    name: str = Field(min_length=1)
    """What results call it, unless its output shows it to be one of our open engines."""
    command: tuple[str, ...] = ()
    """The program and its first arguments."""
    environment: dict[str, str] = {}
    """Variables to export, such as EFIT's `link_efit`."""
    options: dict[str, str] = {}
    """What else the code needs to know of this engine; each code documents its own."""


@dataclass(frozen=True)
class RunContext:
    """What a code may know about the run that it prepares."""

    device: str
    shot: int
    engine: Engine
    slots: int
    """How many pieces the site executes side by side."""
    take_numbers: Callable[[int], range]
    """Gives that many numbers, from 1 up, that no other run of this code has on this shot. Call it once."""
    tree: str
    pulse: int | None
    """Where the result will go; known this early only to codes with `has_run_numbers`."""
    server: str
    """The `host:port` at which the site reaches that tree."""


@dataclass(frozen=True)
class Piece:
    """A part of a run that can execute alone, in a folder of its own."""

    name: str
    files: Mapping[str, bytes]
    script: str
    """POSIX sh, run in the piece's folder with the engine's environment. What it prints is the log."""
    outputs: Sequence[Sequence[str]]
    """Names of the files to collect, in groups, in the order in which the engine writes them.

    A group is finished once a file of a later group exists or the piece has ended. Any may be absent.
    """
    labels: Mapping[str, str] = field(default_factory=dict)
    """Values for a `service` launcher's commands, such as `run_id`."""


@dataclass(frozen=True)
class Shipment:
    """Files of this machine, of any size, that are to stay on the site after the run."""

    files: Mapping[str, Path]
    """By the names that they get there."""
    folder: str
    deadline_s: float | None = None


@dataclass(frozen=True)
class Plan:
    """A run, ready to ship."""

    pieces: Sequence[Piece]
    notes: Mapping[str, Any] = field(default_factory=dict)
    """JSON that `assemble` needs later, in another process."""
    input_nodes: Mapping[str, Value] = field(default_factory=dict)
    """Written to the result pulse before the pieces start, for an engine that reads MDSplus."""
    shipment: Shipment | None = None
    """Sent before the pieces start."""


@dataclass(frozen=True)
class PieceOutput:
    """What came back from a piece."""

    exit_status: int
    log: str
    files: Mapping[str, Any | FormatError]
    """What `parse` returned, or raised, for each file that arrived."""


@dataclass(frozen=True)
class Result:
    """What is written to the result tree, and how far to trust it."""

    nodes: Mapping[str, Value]
    engine: str
    engine_version: str = ""
    shortfalls: Sequence[str] = ()
    """Sentences on what is missing from the result. Any makes the run `degraded`."""
    quality: Mapping[str, Any] = field(default_factory=dict)
    """A small JSON summary, kept in the ledger."""


SetupT = TypeVar("SetupT", bound=Config)
SettingsT = TypeVar("SettingsT", bound=Config)
Signals = Mapping[str, Signal | Missing]


class Code(ABC, Generic[SetupT, SettingsT]):
    """A kind of program, bound to one analysis's set-up.

    The set-up holds expressions, paths and commands, and only the facility file can change it. The settings
    are what a physicist chooses, so they hold none of those.
    """

    setup_model: ClassVar[type[Config]]
    has_run_numbers: ClassVar[bool] = False
    """Whether even a shot's first result takes a pulse from the configured range."""
    needs_engine: ClassVar[bool] = True
    """Whether a site must name an engine for this code. If not, the set-up holds the whole command."""
    needs_ssh: ClassVar[bool] = False
    """Whether its plans have a shipment, which only a site with an SSH login can take."""

    def __init__(self, setup: SetupT) -> None:
        self.setup = setup

    @abstractmethod
    def settings_model(self) -> type[SettingsT]:
        """The model that drives the form, the API and provenance. It refuses what this set-up cannot run."""

    @abstractmethod
    def tree_model(self) -> TreeModel:
        """The result tree's standard nodes. A result may bring more, which are added to its own pulse."""

    def display(self) -> Display:
        """What a run's page shows of a result; by default the tree model's signals."""
        return every_signal(self.tree_model())

    @abstractmethod
    def sources(self, settings: SettingsT) -> Mapping[str, Source]:
        """The signals to fetch, by names that mean something in an error message."""

    @abstractmethod
    def prepare(self, context: RunContext, settings: SettingsT, signals: Signals) -> Plan:
        """Turn signals into pieces. Only optional ones can be `Missing`, with units as the source says."""

    def work_ratio(self, settings: SettingsT, earlier: SettingsT, quality: Mapping[str, Any]) -> float:
        """For forecasts: the work of `settings` over that of an earlier run, given its `quality`."""
        return 1.0

    @abstractmethod
    def parse(self, filename: str, content: bytes) -> Any:
        """Read one output file as soon as it arrives, or raise `FormatError`."""

    @abstractmethod
    def assemble(self, notes: Mapping[str, Any], outputs: Mapping[str, PieceOutput]) -> Result:
        """Join the pieces' output, or raise `PermanentError` with the cause if nothing is usable."""
