"""The stand-in's trees, in one SQLite file. Each change is committed, so it survives a killed server."""

import json
import sqlite3
from functools import lru_cache
from pathlib import Path

from connectors.mdsplus import serial
from intershot.simulator.mdsplus.layout import Layout

_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS pulses (tree, pulse, layout, PRIMARY KEY (tree, pulse));
CREATE TABLE IF NOT EXISTS records (tree, pulse, node, length, record, PRIMARY KEY (tree, pulse, node));
CREATE TABLE IF NOT EXISTS current_shots (tree PRIMARY KEY, shot);
"""
_NODE = "FROM records WHERE tree = ? AND pulse = ? AND node = ?"


class Store:
    """Not for two threads at once."""

    def __init__(self, file: Path) -> None:
        self._db = sqlite3.connect(file, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def layout(self, tree: str, pulse: int) -> Layout | None:
        """Shared with other readers: copy it before editing."""
        row = self._db.execute(
            "SELECT layout FROM pulses WHERE tree = ? AND pulse = ?", (tree, pulse)
        ).fetchone()
        return _layout(tree, row[0]) if row else None

    def save_layout(self, pulse: int, layout: Layout) -> None:
        with self._db:
            self._save_layout(pulse, layout)

    def replace_pulse(self, pulse: int, layout: Layout, source: int | None = None) -> None:
        """Wipe the pulse, and give it this layout and the source pulse's data."""
        with self._db:
            self._save_layout(pulse, layout)
            self._db.execute("DELETE FROM records WHERE tree = ? AND pulse = ?", (layout.tree, pulse))
            self._db.execute(
                "INSERT INTO records SELECT tree, ?, node, length, record FROM records"
                " WHERE tree = ? AND pulse = ?",
                (pulse, layout.tree, source),
            )

    def record(self, tree: str, pulse: int, node: str) -> serial.Item:
        row = self._db.execute(f"SELECT record {_NODE}", (tree, pulse, node)).fetchone()
        return serial.loads(row[0]) if row else None

    def length(self, tree: str, pulse: int, node: str) -> int:
        row = self._db.execute(f"SELECT length {_NODE}", (tree, pulse, node)).fetchone()
        return int(row[0]) if row else 0

    def put(self, tree: str, pulse: int, node: str, record: serial.Item) -> None:
        with self._db:
            self._db.execute(f"DELETE {_NODE}", (tree, pulse, node))
            if record is not None:
                row = (tree, pulse, node, _size_in_memory(record), serial.dumps(record).data)
                self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", row)

    def current_shot(self, tree: str) -> int:
        row = self._db.execute("SELECT shot FROM current_shots WHERE tree = ?", (tree,)).fetchone()
        return int(row[0]) if row else 0

    def set_current_shot(self, tree: str, shot: int) -> None:
        with self._db:
            self._db.execute("REPLACE INTO current_shots VALUES (?, ?)", (tree, shot))

    def _save_layout(self, pulse: int, layout: Layout) -> None:
        row = (layout.tree, pulse, json.dumps([layout.usages, layout.tags]))
        self._db.execute("REPLACE INTO pulses VALUES (?, ?, ?)", row)


@lru_cache(maxsize=64)
def _layout(tree: str, saved: str) -> Layout:
    return Layout(tree, *json.loads(saved))


def _size_in_memory(record: serial.Item) -> int:
    """A node's LENGTH counts MDSplus's 64-bit descriptors as well as the data."""
    if isinstance(record, serial.Record):
        return 24 + sum(8 + _size_in_memory(part) for part in record.parts)
    if isinstance(record, bytes):
        return 16 + len(record)
    return getattr(record, "nbytes", 0) + (0 if record is None else 40 if getattr(record, "ndim", 1) else 16)
