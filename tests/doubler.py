"""The smallest code: it multiplies a signal, a piece for each sample. The spine's tests run on it."""

import numpy as np
from pydantic import Field

from codes.errors import NothingToAnalyseError
from codes.protocol import Code, Piece, Plan, Result, Source
from connectors.config import Config
from connectors.errors import PermanentError
from connectors.signals import Signal, TreeModel


class Setup(Config):
    signal: Source = Source(expression="\\TOP:CURRENT")
    before: str = "true"


class Settings(Config):
    factor: int = Field(default=2, ge=1, le=100)
    """What to multiply by."""


class Doubler(Code):
    setup_model = Setup
    needs_engine = False

    def settings_model(self):
        return Settings

    def tree_model(self):
        return TreeModel({":DOUBLED": "signal"})

    def sources(self, settings):
        return {"signal": self.setup.signal}

    def prepare(self, context, settings, signals):
        values = signals["signal"].data
        if not values.any():
            raise NothingToAnalyseError("There was no plasma.")
        script = f"{self.setup.before} && awk '{{print $1 * {settings.factor}}}' in > out"
        return Plan(
            [
                Piece(f"p{i}", {"in": f"{value}\n".encode()}, script, [["out"]])
                for i, value in enumerate(values)
            ]
        )

    def parse(self, filename, content):
        return float(content)

    def assemble(self, notes, outputs):
        for output in outputs.values():
            if output.exit_status:
                raise PermanentError(f"awk was not reached: {output.log}")
        values = np.array([output.files["out"] for output in outputs.values()])
        return Result({":DOUBLED": Signal(values, "A", (Signal(np.arange(len(values)) * 1.0, "s"),))}, "awk")
