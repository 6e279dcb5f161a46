"""The simulated machine's control system: it writes each phase's data to MDSplus, then sends its event."""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from connectors.mdsplus.connection import Connection
from connectors.mdsplus.events import send_event
from connectors.mdsplus.trees import create_model, create_pulse
from connectors.signals import Signal, TreeModel, Usage, Value
from intershot.facility.model import Facility

Data = Mapping[str, Mapping[str, Value]]
"""A shot's nodes, by the phase that announces them."""
ARM, PULSE, ABORT = "armed", "pulse", "abort"


def phase_tables(data_phases: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The facility file's `[phases]` for a machine that this control system fires."""
    kinds = {PULSE: "pulse", **dict.fromkeys(data_phases, "data"), ABORT: "abort"}
    return {ARM: {"kind": "arm", "event": ARM.upper()}} | {
        name: {"kind": kind, "event": name.upper(), "ready": f"\\TOP{_marker(name)}"}
        for name, kind in kinds.items()
    }


def _marker(phase: str) -> str:
    return f".PHASES:{phase.upper()}"


class ControlSystem:
    def __init__(self, facility: Facility, mdsplus: Connection) -> None:
        self._facility = facility
        self._mdsplus = mdsplus
        self._tree = facility.mdsplus.tree

    def create_tree(self, model: TreeModel) -> None:
        markers: dict[str, Usage] = {
            _marker(phase): "numeric" for phase in self._facility.phases if phase != ARM
        }
        create_model(self._mdsplus, self._tree, TreeModel({**model.nodes, **markers}, model.tags))

    def fire(self, shot: int, data: Data, pause: Callable[[str], None] = lambda _: None) -> None:
        self.arm(shot)
        self.pulse(shot, data, pause)

    def arm(self, shot: int) -> None:
        self.create(shot)
        self.send(shot, ARM)

    def pulse(self, shot: int, data: Data, pause: Callable[[str], None] = lambda _: None) -> None:
        """`pause` is called before each phase, to let time pass."""
        for phase, nodes in {PULSE: {}, **data}.items():
            pause(phase)
            self.store(shot, phase, nodes)
            self.send(shot, phase)

    def create(self, shot: int) -> None:
        if not create_pulse(self._mdsplus, self._tree, shot):
            self._mdsplus.write(self._tree, shot, {_marker(ABORT): Signal(np.asarray(0, np.int32))})
        self._mdsplus.set_current_shot(self._tree, shot)

    def store(self, shot: int, phase: str, nodes: Mapping[str, Value]) -> None:
        if nodes:
            self._mdsplus.write(self._tree, shot, nodes)
        self._mdsplus.write(self._tree, shot, {_marker(phase): Signal(np.asarray(1, np.int32))})

    def send(self, shot: int, phase: str) -> None:
        """As MDSplus's dispatcher does, with the shot as a little-endian int32."""
        events = self._facility.events
        send_event(phase.upper(), struct.pack("<i", shot), events.udp_address, events.udp_port)
