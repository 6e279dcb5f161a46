"""The whole facility file."""

from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from codes.protocol import Engine
from connectors.config import Config, LocalPath, Seconds
from connectors.errors import PermanentError
from intershot.facility.analysis import Analysis
from intershot.facility.campaign import Campaign, CampaignName
from intershot.facility.circuit import Circuit
from intershot.facility.machine import Events, Mdsplus, Phase
from intershot.facility.names import AnalysisName, Name
from intershot.facility.services import Airflow, Database, Retention, Web
from intershot.sites.config import SiteConfig


class Facility(Config):
    """One machine and its set-up."""

    format: Literal[1] = 1
    """The version of this file's layout."""
    name: str = Field(min_length=1, max_length=64)
    """The machine's name."""
    cycle_s: Seconds = 1200
    """The usual time from one pulse to the next."""
    home: LocalPath = Field(default=Path("intershot-home"), validate_default=True)
    """The folder for the spool, logs, generated secrets and embedded services."""
    shadow: bool = False
    """Write only to scratch trees, and set no events."""
    simulated: bool = False
    """Mark every shot as simulated."""
    mdsplus: Mdsplus
    events: Events = Events()
    phases: dict[Name, Phase] = Field(min_length=1)
    sites: dict[Name, SiteConfig] = Field(min_length=1)
    circuits: dict[Name, Circuit] = {}
    analyses: dict[AnalysisName, Analysis] = Field(min_length=1)
    campaigns: dict[CampaignName, Campaign] = {}
    database: Database = Database()
    airflow: Airflow = Airflow()
    web: Web = Web()
    retention: Retention = Retention()

    def analysis(self, name: str) -> Analysis:
        if name not in self.analyses:
            raise PermanentError(
                f"There is no analysis {name!r}; {self.name} has {', '.join(self.analyses)}."
            )
        return self.analyses[name]

    def site(self, name: str) -> SiteConfig:
        if name not in self.sites:
            raise PermanentError(f"There is no site {name!r}; {self.name} has {', '.join(self.sites)}.")
        return self.sites[name]

    def engine(self, analysis: str, site: str) -> Engine:
        """A code that needs no engine has one that is named after the analysis."""
        return self.sites[site].engines.get(self.analyses[analysis].code) or Engine(name=analysis)

    @property
    def data_phases(self) -> list[str]:
        return [name for name, phase in self.phases.items() if phase.kind == "data"]

    def circuit_to(self, site: str) -> str | None:
        return next((name for name, circuit in self.circuits.items() if circuit.site == site), None)

    def upstream_of(self, name: str) -> list[str]:
        needs = self.analyses[name].needs
        return [need for need in (*needs.analyses, *needs.optional) if need in self.analyses]

    @cached_property
    def upstream_first(self) -> list[str]:
        return list(
            TopologicalSorter({name: self.upstream_of(name) for name in self.analyses}).static_order()
        )

    def result_tree(self, name: str) -> str:
        analysis = self.analyses[name]
        return (analysis.scratch_tree or _scratch(analysis.tree)) if self.shadow else analysis.tree

    def result_event(self, name: str) -> str | None:
        return None if self.shadow else self.analyses[name].event or f"{name.upper()}_DONE"

    @property
    def index_tree(self) -> str:
        return _scratch(self.mdsplus.index_tree) if self.shadow else self.mdsplus.index_tree

    @model_validator(mode="after")
    def _names_are_apart(self) -> Self:
        faults = [
            f"analyses.{name}: a phase has the same name" for name in self.analyses if name in self.phases
        ]
        taken = {self.mdsplus.tree: "the machine's own tree"}
        if self.shadow:
            taken |= {analysis.tree: "a real result tree" for analysis in self.analyses.values()}
            taken.setdefault(self.mdsplus.index_tree, "the real index tree")
        if self.index_tree in taken:
            faults.append(f"mdsplus.index_tree: {self.index_tree} is {taken[self.index_tree]}")
        taken[self.index_tree] = "the index tree"
        for name in self.analyses:
            tree, key = self.result_tree(name), "scratch_tree" if self.shadow else "tree"
            if tree in taken:
                faults.append(f"analyses.{name}.{key}: {tree} is {taken[tree]}")
        if faults:
            raise ValueError("\n".join(faults))
        return self

    @model_validator(mode="after")
    def _circuits_suit_their_sites(self) -> Self:
        faults = []
        for name, circuit in self.circuits.items():
            if (first := self.circuit_to(circuit.site)) != name:
                faults.append(f"circuits.{name}.site: {circuit.site} already has the circuit {first}")
            if circuit.far.address and not self.sites[circuit.site].ssh:
                faults.append(
                    f"circuits.{name}.far.address: it is for SSH, which {circuit.site} does not use"
                )
        if faults:
            raise ValueError("\n".join(faults))
        return self


def _scratch(tree: str) -> str:
    return f"S_{tree[:10]}"
