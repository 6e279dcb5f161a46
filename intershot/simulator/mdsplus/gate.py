"""Keeps a real mdsip on loopback. It would bind every interface, so we accept for it, as inetd does."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from intershot.local.process import die_with_parent


def environment(mdsip: Path, trees: Path, event_port: int) -> dict[str, str]:
    """Nothing is inherited that could name a facility's own trees or event servers."""
    root = Path(os.environ.get("MDSPLUS_DIR", mdsip.resolve().parents[1]))
    return {
        "PATH": os.defpath,
        "MDSPLUS_DIR": str(root),
        "MDS_PATH": str(root / "tdi"),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(root / "lib"), os.getenv("LD_LIBRARY_PATH")])),
        "default_tree_path": str(trees),
        "mdsevent_address": "127.0.0.1",
        "mdsevent_port": str(event_port),
    }


def serve(home: Path, port: int, event_port: int, mdsip: Path, host: str) -> None:
    trees, hosts = home / "trees", home / "mdsip.hosts"
    trees.mkdir(exist_ok=True)
    hosts.write_text("* | SELF\n")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps them.
    with socket.create_server((host, port)) as listener:
        while True:
            with listener.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                subprocess.Popen(
                    [mdsip, "-p", str(port), "-h", hosts, "-c", "0"],
                    stdin=client.fileno(),
                    stdout=subprocess.DEVNULL,
                    env=environment(mdsip, trees, event_port),
                    preexec_fn=die_with_parent,
                )


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]), sys.argv[5])
