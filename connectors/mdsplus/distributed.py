"""The distributed client: the server only serves a tree's files, and we decompress and evaluate (GA-A25106).

MDSplus's library has no time-outs, takes its settings from the environment, and can crash. So it runs in a
child process, which is sent the same calls as a server would be.
"""

import os
import re
import socket
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec

from connectors.errors import NeedsPersonError, TransientError
from connectors.mdsplus.channel import Channel
from connectors.mdsplus.connection import Connection, Query
from connectors.route import Route
from connectors.signals import Missing, Signal

_FILE_TROUBLE = re.compile(r"%(TREE|MDSPLUS)-\w-(?!NODATA|NNF)")
_INSTALL = "Install MDSplus here, and start Intershot with its setup.sh sourced; or use the thin client."


class DistributedConnection(Connection):
    """`tree_path` lists the server's folders of trees, separated by `;`, as MDSplus's own paths do."""

    def __init__(self, address: str, tree_path: str, timeout_s: float = 30) -> None:
        super().__init__(address, timeout_s)
        self._tree_path = ";".join(f"{address}::{folder.strip()}" for folder in tree_path.split(";"))

    def read(self, tree: str, pulse: int, queries: Mapping[str, Query]) -> dict[str, Signal | Missing]:
        """The library reports a server that has gone as a file that is absent, which would fail the run."""
        with self._lock:
            signals = super().read(tree, pulse, queries)
            if doubtful := {name: queries[name] for name, signal in signals.items() if _is_doubtful(signal)}:
                self.close()  # It may have held a connection from before the server's restart.
                signals |= super().read(tree, pulse, doubtful)
            if any(isinstance(signal, Missing) for signal in signals.values()):
                Channel(self.address, self._timeout_s).close()
            return signals

    def _new_channel(self) -> Channel:
        return _ChildChannel(self.address, self._timeout_s, self._tree_path)


def _is_doubtful(signal: Signal | Missing) -> bool:
    return isinstance(signal, Missing) and bool(_FILE_TROUBLE.search(signal.reason))


class _ChildChannel(Channel):
    def __init__(self, address: str, timeout_s: float, tree_path: str) -> None:
        if find_spec("MDSplus") is None:
            raise NeedsPersonError("The distributed client needs the Python package MDSplus", _INSTALL)
        # A tree's own variable would beat the default. We set no events this way, so none may leave.
        self._environment = {name: value for name, value in os.environ.items() if not name.endswith("_path")}
        self._environment |= {"default_tree_path": tree_path, "mdsevent_address": "127.0.0.1"}
        try:
            super().__init__(address, timeout_s)
        except TransientError as error:
            if self._child.returncode > 0:
                raise NeedsPersonError("The Python package MDSplus cannot be loaded", _INSTALL) from error
            raise

    def _open(self, route: Route) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.evaluator"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=self._environment,
            )
        ours.settimeout(self._timeout_s)
        return ours

    def _tune(self) -> None:
        """It is no TCP socket."""

    def close(self) -> None:
        super().close()
        self._child.kill()
        self._child.wait()
