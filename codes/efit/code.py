"""The `efit` code: magnetics in, an equilibrium for each slice out."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from codes.display import Display
from codes.efit.display import DISPLAY
from codes.efit.formats.afile import read_afile
from codes.efit.formats.gfile import read_gfile
from codes.efit.formats.mfile import read_mfile
from codes.efit.inputs import DISPENSABLE, Inputs
from codes.efit.notes import Notes
from codes.efit.pieces import make_piece, split
from codes.efit.result import assemble
from codes.efit.settings import EfitSettings, settings_for
from codes.efit.setup import EfitSetup
from codes.efit.tree import tree_model
from codes.extent import covered
from codes.protocol import Code, PieceOutput, Plan, Result, RunContext, Signals, Source
from connectors.signals import TreeModel

_READERS: dict[str, Callable[[bytes], Any]] = {"a": read_afile, "g": read_gfile, "m": read_mfile}


class Efit(Code[EfitSetup, EfitSettings]):
    setup_model = EfitSetup

    @cached_property
    def _settings_model(self) -> type[EfitSettings]:
        return settings_for(self.setup)

    def settings_model(self) -> type[EfitSettings]:
        return self._settings_model

    def tree_model(self) -> TreeModel:
        return tree_model()

    def display(self) -> Display:
        return DISPLAY

    def sources(self, settings: EfitSettings) -> Mapping[str, Source]:
        sources = {
            channel.name: source.model_copy(
                update={
                    "expression": source.expression.replace("{name}", channel.name),
                    "optional": kind in (*DISPENSABLE, "pickup_coils"),
                }
            )
            for kind, channels in self.setup.lists().items()
            for channel in channels
            if (source := channel.source)
        }
        for group, keys in self.setup.namelist_signals.items():
            sources |= {f"{group}.{key}": source for key, source in keys.items()}
        return sources

    def prepare(self, context: RunContext, settings: EfitSettings, signals: Signals) -> Plan:
        inputs = Inputs(self.setup, settings, context, signals)
        inputs.notes.pieces = split(list(inputs.kfiles), context.slots)
        pieces = [
            make_piece(
                name, {t: inputs.kfiles[t] for t in times_us}, context.shot, context.engine, settings.grid
            )
            for name, times_us in inputs.notes.pieces.items()
        ]
        return Plan(pieces, vars(inputs.notes))

    def work_ratio(self, settings: EfitSettings, earlier: EfitSettings, quality: Mapping[str, Any]) -> float:
        def work(chosen: EfitSettings) -> float:
            span_ms = covered(
                (chosen.start_ms, chosen.stop_ms),
                (earlier.start_ms, earlier.stop_ms),
                (quality["first_ms"], quality["last_ms"]),
            )
            return (len(chosen.times_ms) or span_ms / chosen.step_ms + 1) * chosen.grid**2

        return work(settings) / work(earlier)

    def parse(self, filename: str, content: bytes) -> Any:
        return _READERS[filename[0]](content)

    def assemble(self, notes: Mapping[str, Any], outputs: Mapping[str, PieceOutput]) -> Result:
        return assemble(Notes(**notes), outputs)
