"""TRANSP as a code: an interpretive run from an EFIT result and measured profiles."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from codes.display import Display
from codes.errors import FormatError
from codes.extent import covered
from codes.protocol import Code, Piece, PieceOutput, Plan, Result, RunContext, Signals, Source
from codes.transp import tree
from codes.transp.assembly import Notes, assemble
from codes.transp.display import DISPLAY
from codes.transp.formats.cdf import Cdf, parse_cdf
from codes.transp.formats.namelist import Namelist, format_namelist
from codes.transp.inputs import bundle, node_of
from codes.transp.preparation import Prepared, prepare_inputs
from codes.transp.run_id import device_id, run_id, short_shot
from codes.transp.run_namelist import (
    assumptions,
    chosen_namelist,
    heating_shortfalls,
    impurity_charge,
    run_namelist,
    unprepared_ufiles,
)
from codes.transp.scripts import check_options, engine_script, export_command
from codes.transp.settings import TranspSettings, settings_for
from codes.transp.setup import TranspSetup
from codes.transp.sources import sources_of
from codes.transp.windows import cut, default_overlap_s
from connectors.errors import PermanentError
from connectors.signals import TreeModel, Value


class Transp(Code[TranspSetup, TranspSettings]):
    setup_model = TranspSetup
    has_run_numbers = True

    def settings_model(self) -> type[TranspSettings]:
        return settings_for(self.setup)

    def tree_model(self) -> TreeModel:
        return tree.tree_model()

    def display(self) -> Display:
        return DISPLAY

    def sources(self, settings: TranspSettings) -> Mapping[str, Source]:
        return sources_of(self.setup, settings)

    def prepare(self, context: RunContext, settings: TranspSettings, signals: Signals) -> Plan:
        setup, engine = self.setup, context.engine
        check_options(engine)
        try:
            # The template is read afresh, and may have changed since the settings were checked against it.
            self.settings_model().model_validate(settings.model_dump())
            chosen = chosen_namelist(setup, settings)
        except ValueError as error:
            raise PermanentError(f"The namelist cannot be made: {error}") from None
        prepared = prepare_inputs(setup, settings, signals, impurity_charge(chosen))
        namelist = run_namelist(chosen, setup, settings, prepared, short_shot(context.shot))
        lines = [line for line in format_namelist(namelist).splitlines() if line]

        overlap_s = settings.overlap_s
        if overlap_s is None:
            overlap_s = default_overlap_s(prepared.inputs, settings.time_step_s)
        parts = cut(prepared.grid_s, settings.windows, overlap_s)
        run_ids = [run_id(context.shot, number) for number in context.take_numbers(len(parts))]
        windows = dict(zip(run_ids, parts, strict=True))

        device = device_id(engine.options.get("device", context.device))
        year = engine.options.get("year", f"{datetime.now(UTC):%y}")
        pieces = []
        for name, window in windows.items():
            files, script = {}, engine_script(engine, name, device)
            labels = {"run_id": name, "device": device, "year": year}
            if setup.back_end == "ufiles":
                files = bundle(name, device, namelist, prepared.inputs, window.start_s, window.end_s)
            else:
                labels["export"] = export_command(context, name, window)
                script = f"{labels['export']} || exit\n{script}"
            pieces.append(Piece(name, files, script, [[f"{name}.CDF"]], labels))

        input_nodes: dict[str, Value] = {}
        if setup.back_end == "mdsplus":
            input_nodes = {node_of(trigraph): signal for trigraph, signal in prepared.inputs.items()}
            input_nodes |= {":NAME_LIST": lines, ":DEVICE": device}
        energy_j = prepared.magnetic_energy_j
        notes = Notes(
            windows={name: asdict(window) for name, window in windows.items()},
            shot=context.shot,
            device=device,
            engine=engine.name,
            namelist=lines,
            variables=list(settings.variables),
            grid_s=prepared.grid_s.tolist(),
            magnetic_energy_j=None if energy_j is None else energy_j.tolist(),
            shortfalls=[*prepared.shortfalls, *heating_shortfalls(chosen, prepared)],
            quality=self._quality(chosen, prepared, overlap_s if len(windows) > 1 else None),
        )
        return Plan(pieces, vars(notes), input_nodes)

    def _quality(self, chosen: Namelist, prepared: Prepared, overlap_s: float | None) -> dict[str, Any]:
        """The part of the quality summary that is known before the run."""
        quality: dict[str, Any] = {"outliers": prepared.outliers}
        quality["first_s"], quality["last_s"] = prepared.grid_s[[0, -1]].round(6).tolist()
        if overlap_s is not None:
            quality["overlap_s"] = round(overlap_s, 6)
        if assumed := assumptions(chosen, self.setup, prepared):
            quality["assumed"] = {name.upper(): value for name, value in assumed.items()}
        if unprepared := unprepared_ufiles(chosen, prepared):
            quality["template_ufiles_left_out"] = unprepared
        return quality

    def work_ratio(
        self, settings: TranspSettings, earlier: TranspSettings, quality: Mapping[str, Any]
    ) -> float:
        def work(chosen: TranspSettings) -> float:
            span_s = covered(
                (chosen.start_s, chosen.end_s),
                (earlier.start_s, earlier.end_s),
                (quality["first_s"], quality["last_s"]),
            )
            return (span_s / chosen.time_step_s / chosen.windows + 1) * chosen.zones

        return work(settings) / work(earlier)

    def parse(self, filename: str, content: bytes) -> Cdf:
        cdf = parse_cdf(content)
        if "TIME3" not in cdf or not cdf["TIME3"].size:
            raise FormatError(f"{filename} has no TIME3, so it holds none of TRANSP's results")
        return cdf

    def assemble(self, notes: Mapping[str, Any], outputs: Mapping[str, PieceOutput]) -> Result:
        return assemble(Notes(**notes), outputs)
