"""An analysis that computes nothing: it gives a remote experiment centre its own copy of each shot."""

import shlex
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StringConstraints

from codes.protocol import Code, Piece, PieceOutput, Plan, Result, RunContext, Shipment, Signals, Source
from connectors.config import Config, Seconds
from connectors.errors import PermanentError
from connectors.mdsplus.tree_files import pulse_files
from connectors.signals import Signal, TreeModel

_PIECE = "arrival"


class ShipSetup(Config):
    """What to copy after each shot, and where to."""

    trees: tuple[Annotated[str, StringConstraints(pattern=r"^[A-Za-z]\w{0,11}$")], ...] = Field(min_length=1)
    """The trees whose files are shipped. Name each subtree too."""
    tree_path: str | None = None
    """Where they are on this machine, such as `/data/~t/~f~e`; by default as MDSplus's variables say."""
    folder: str = Field(pattern=r"^/[^\n]*$")
    """The absolute path on the site that they go to."""
    then: tuple[str, ...] = ()
    """A command for the site to run in that folder once all have arrived. It gets the shot's number last."""


class ShipSettings(Config):
    deadline_s: Seconds | None = None
    """Spread each transfer over this long, to leave room for others; by default it goes as fast as it can."""


class Ship(Code[ShipSetup, ShipSettings]):
    needs_engine = False
    needs_ssh = True
    setup_model = ShipSetup

    def settings_model(self) -> type[ShipSettings]:
        return ShipSettings

    def tree_model(self) -> TreeModel:
        return TreeModel({":FOLDER": "text", ":FILES": "text", ":BYTES": "numeric"})

    def sources(self, settings: ShipSettings) -> Mapping[str, Source]:
        return {}

    def prepare(self, context: RunContext, settings: ShipSettings, signals: Signals) -> Plan:
        setup = self.setup
        files = {
            name: path
            for tree in setup.trees
            for name, path in pulse_files(tree, context.shot, setup.tree_path).items()
        }
        # The sizes are the site's word, and of the files as they were at last shipped.
        script = f'cd {shlex.quote(setup.folder)} && stat -c %s {shlex.join(files)} > "$OLDPWD/sizes"'
        if setup.then:
            script += f" && {shlex.join([*setup.then, str(context.shot)])}"
        shipment = Shipment(files, setup.folder, settings.deadline_s)
        return Plan([Piece(_PIECE, {}, script, [["sizes"]])], {"files": list(files)}, shipment=shipment)

    def parse(self, filename: str, content: bytes) -> int:
        return sum(int(size) for size in content.split() if size.isdigit())

    def assemble(self, notes: Mapping[str, Any], outputs: Mapping[str, PieceOutput]) -> Result:
        output = outputs[_PIECE]
        if output.exit_status or not isinstance(total := output.files.get("sizes"), int):
            raise PermanentError(
                f"The files were shipped, but the job on the site ended with status {output.exit_status}: "
                f"{output.log.strip()[-1000:]}"
            )
        nodes = {":FOLDER": self.setup.folder, ":FILES": notes["files"], ":BYTES": Signal(np.asarray(total))}
        return Result(nodes, "ship", quality={"files": len(notes["files"]), "megabytes": total / 1e6})
