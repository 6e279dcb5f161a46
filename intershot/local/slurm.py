"""A real, private Slurm on loopback: munged, slurmctld and slurmd, run by whoever runs us."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from intershot.local.ports import free_port, is_listening
from intershot.local.process import Service
from intershot.local.programs import installed
from intershot.local.sshd import sessions_are_ours

_PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "sinfo", "scancel", "srun")
_CPUS = 64  # More than there are, so that jobs never wait for one another.


class LocalSlurm:
    """It starts on entry, with an empty queue. `launcher` is the table for a site on `LocalSshd`."""

    def __init__(self, home: Path, nodes: int = 1) -> None:
        self.folder = home.resolve() / "slurm"
        self._logs = home / "logs"
        self._nodes = [f"node{number}" for number in range(1, nodes + 1)]
        self.environment = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        self.launcher: dict[str, Any] = {"kind": "slurm", "environment": self.environment, "poll_s": 5}
        self.services: list[Service] = []
        self._stack = ExitStack()

    @staticmethod
    def available() -> bool:
        return all(map(installed, _PROGRAMS)) and sessions_are_ours()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            # A socket's path must be short, and Slurm splits some of its paths at spaces.
            run = Path(tempfile.mkdtemp(prefix="intershot-slurm-"))
            stack.callback(shutil.rmtree, run, ignore_errors=True)
            (run / "key").touch(mode=0o600)
            (run / "key").write_bytes(secrets.token_bytes(128))
            port = free_port()
            Path(self.environment["SLURM_CONF"]).write_text(self._config(run, port))
            options = [f"--{name}={run / name}" for name in ("socket", "pid-file", "seed-file")]
            munged = self._start(
                stack, "munged", "munged", "--foreground", "--force", f"--key-file={run}/key", *options
            )
            munged.wait_until((run / "socket").exists)
            self._start(stack, "slurmctld", "slurmctld", "-D", "-c").wait_until(lambda: is_listening(port))
            for node in self._nodes:
                slurmd = self._start(stack, f"slurmd-{node}", "slurmd", "-D", "-N", node)
            slurmd.wait_until(
                lambda: self.command("sinfo", "-h", "-o", "%t %D") == f"idle {len(self._nodes)}"
            )
            stack.callback(self._end_jobs)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def command(self, program: str, *arguments: str) -> str:
        """What one of Slurm's commands prints about this cluster."""
        command = [str(installed(program)), *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout.strip()

    def _start(self, stack: ExitStack, name: str, program: str, *arguments: str) -> Service:
        command = [str(installed(program)), *arguments]
        service = Service(name, command, self._logs / f"{name}.log", {**os.environ, **self.environment})
        self.services.append(stack.enter_context(service))
        return service

    def _end_jobs(self) -> None:
        """A job's processes are not slurmd's descendants, so they would outlive it."""
        if all(service.alive for service in self.services):
            self.command("scancel", "--partition=local")
            deadline = time.monotonic() + 15
            while self.command("squeue", "-h") and time.monotonic() < deadline:
                time.sleep(0.1)

    def _config(self, run: Path, port: int) -> str:
        user = pwd.getpwuid(os.geteuid()).pw_name
        settings = {
            "ClusterName": "intershot",
            "SlurmctldHost": f"{socket.gethostname().partition('.')[0]}(127.0.0.1)",
            "SlurmctldPort": port,
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={run}/socket",
            "SlurmUser": user,
            "SlurmdUser": user,
            "StateSaveLocation": run / "state",
            "SlurmdSpoolDir": run / "%n",
            "SlurmctldPidFile": run / "slurmctld.pid",
            "SlurmdPidFile": run / "%n.pid",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MpiDefault": "none",
            "MailProg": "/bin/true",
            "SlurmdParameters": "config_overrides",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "ReturnToService": 2,
            "KillWait": 2,
        }
        nodes = [
            f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={free_port()} CPUs={_CPUS}"
            for node in self._nodes
        ]
        partition = "PartitionName=local Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
        return "\n".join([*(f"{key}={value}" for key, value in settings.items()), *nodes, partition, ""])
