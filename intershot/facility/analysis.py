"""An analysis's table: a named use of a code, what it needs and where it runs."""

from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from codes.protocol import Code
from codes.registry import find_code
from connectors.config import Config, Seconds
from intershot.facility.names import (
    AnalysisRef,
    Dscp,
    EventName,
    InputRef,
    PhaseRef,
    SiteRef,
    TreeName,
    check_reference,
    written,
)


class Needs(Config):
    """What must have been announced before a run fetches its inputs."""

    all_of: tuple[PhaseRef, ...] = ()
    """Phases that must all have happened."""
    any_of: tuple[PhaseRef, ...] = ()
    """Phases of which one is enough."""
    analyses: tuple[AnalysisRef, ...] = ()
    """Analyses whose results must exist."""
    optional: tuple[InputRef, ...] = ()
    """Phases and analyses to wait a little for. A run without one is degraded, and repeated when it comes."""
    wait_s: Seconds = 900
    """How long after the pulse to wait for the required phases."""
    optional_wait_s: float = Field(default=60, ge=0)
    """How long after the last required input to wait for the optional ones."""

    @field_validator("analyses", "optional")
    @classmethod
    def _lead_to_no_cycle(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        graph: dict[str, list[str]] = {}
        for analysis in written(info, "analyses"):
            needs = written(info, "analyses", analysis, "needs")
            lists = [needs[key] for key in ("analyses", "optional") if isinstance(needs.get(key), list)]
            graph[analysis] = [str(name) for listed in lists for name in listed]
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            if set(names) & set(cycle := error.args[1]):
                raise ValueError(f"these analyses need each other in a cycle: {' → '.join(cycle)}") from None
        return names

    @model_validator(mode="after")
    def _needs_something(self) -> Self:
        if not (self.all_of or self.any_of or self.analyses):
            raise ValueError("give at least one of all_of, any_of and analyses")
        return self


class Analysis(Config):
    """A named use of a code."""

    code: str
    """`efit`, `transp`, `command`, `ship` or a plug-in's name."""
    tree: TreeName
    """The tree that takes its results."""
    scratch_tree: TreeName | None = None
    """The tree that takes them in shadow mode; by default `S_` and the first ten characters of `tree`."""
    event: EventName | None = None
    """The event that announces a result; by default the analysis's name and `_DONE`."""
    needs: Needs
    """What a run waits for."""
    sites: tuple[SiteRef, ...] = Field(min_length=1)
    """Where it runs, in order of preference."""
    race: bool = False
    """Run a live shot on the first two healthy sites at once, and keep the first result."""
    dscp: Dscp = 0
    """The code point on its SSH and MDSplus packets: a number, or a name such as `EF`. 0 is best effort."""
    failover_s: Seconds = 30
    """How long a site may be out of reach before a run leaves for another."""
    leave_if_late: bool = True
    """Move a live run, once, if it is forecast to be late here and to gain a pulse on another site."""
    give_up_s: Seconds = 4 * 3600
    """How long a run waits while MDSplus, or every one of its sites, is down."""
    time_limit_s: Seconds = 12 * 3600
    """How long the engine may compute before it counts as hung."""
    max_runs: int = Field(default=4, ge=1)
    """How many of its runs may be under way at once."""
    backlog: Literal["newest_first", "in_order", "supersede"] = "newest_first"
    """Which waiting shot goes next. `supersede` turns all but the newest into backfills."""
    enabled: bool = True
    """Whether each shot gets a run."""
    setup: Any = Field(default={}, validate_default=True)
    """The code's set-up: its signals, files and commands."""
    settings: dict[str, Any] = Field(default={}, validate_default=True)
    """The code's first settings."""

    @cached_property
    def bound_code(self) -> Code[Any, Any]:
        return find_code(self.code)(self.setup)

    @field_validator("code")
    @classmethod
    def _code_exists(cls, code: str) -> str:
        find_code(code)
        return code

    @field_validator("sites")
    @classmethod
    def _sites_suit_the_code(cls, sites: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        code = info.data.get("code")
        if code and find_code(code).needs_engine:
            lacking = [site for site in sites if code not in written(info, "sites", site, "engines")]
            if lacking:
                raise ValueError(
                    " and ".join(f"[sites.{site}.engines.{code}] is missing" for site in lacking)
                )
        if code and find_code(code).needs_ssh:
            for site in sites:
                if not written(info, "sites", site, "ssh"):
                    raise ValueError(f"{code} sends its files over SSH, and [sites.{site}.ssh] is missing")
        return tuple(dict.fromkeys(sites))

    @field_validator("setup")
    @classmethod
    def _setup_suits_the_code(cls, setup: object, info: ValidationInfo) -> object:
        if "code" not in info.data:
            return setup
        return find_code(info.data["code"]).setup_model.model_validate(setup, context=info.context)

    @field_validator("settings")
    @classmethod
    def _settings_suit_the_setup(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if not {"code", "setup"} <= info.data.keys():
            return values
        code = find_code(info.data["code"])(info.data["setup"])
        settings = code.settings_model().model_validate(values)
        needs: Needs | None = info.data.get("needs")
        for name, source in code.sources(settings).items():
            if source.server:
                check_reference(source.server, info, "mdsplus.servers")
            if source.final_after:
                check_reference(source.final_after, info, "phases")
            if needs and source.analysis and source.analysis not in (*needs.analyses, *needs.optional):
                raise ValueError(
                    f"the signal {name} comes from {source.analysis!r}, which `needs` does not list"
                )
        return dict(settings.model_dump(mode="json"))
