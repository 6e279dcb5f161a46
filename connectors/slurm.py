"""Slurm's options and answers, whichever way its commands are reached."""

import re
import shlex
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from connectors.config import Config
from connectors.errors import IntershotError, NeedsPersonError, TransientError
from connectors.spelling import explained

# A run is one job, found by its name and folder on the default cluster, whose sbatch returns at once.
_NOT_FOR_SITES = ("array", "chdir", "clusters", "job-name", "output", "requeue", "test-only", "wait", "wrap")


def _leaves_the_job_ours(option: str) -> str:
    if (name := option.partition("=")[0]).removeprefix("--") in _NOT_FOR_SITES:
        raise ValueError(f"with {name}, Intershot could not find and follow a run's one job")
    return option


Word = Annotated[str, Field(pattern=r"^[^\s\"'\\#]+$"), explained("one word, with no quote, backslash or #")]
Option = Annotated[
    str,
    Field(pattern=r"^--[a-z][a-z-]*(=[^\s\"'\\#]+)?$"),
    explained("--name or --name=value, with no space, quote, backslash or #"),
    AfterValidator(_leaves_the_job_ours),
]
Memory = Annotated[str, Field(pattern=r"^\d+[KMGT]?$"), explained("digits and K, M, G or T, such as 16G")]


class Allocation(Config):
    """What to ask of Slurm, and how to set up the job's environment."""

    account: Word | None = None
    """The project to charge."""
    qos: Word | None = None
    """The quality of service, such as `realtime`."""
    partition: Word | None = None
    """The partition to queue in."""
    reservation: Word | None = None
    """A reservation to run in."""
    constraint: Word | None = None
    """Features that the nodes must have, such as `cpu`."""
    nodes: int = Field(default=1, ge=1)
    """How many nodes the site's slots are spread over."""
    cpus_per_piece: int = Field(default=1, ge=1)
    """CPUs for each slot."""
    memory: Memory | None = None
    """Memory on each node, such as `16G`."""
    wall_time_s: int = Field(default=3600, ge=60)
    """A batch job's time limit."""
    options: tuple[Option, ...] = ()
    """Further sbatch options, each as `--name` or `--name=value`."""
    modules: tuple[Word, ...] = ()
    """Environment modules to load in the job."""
    setup: str = ""
    """Shell commands to run in the job before the modules are loaded."""

    def preamble(self) -> str:
        """The sh that gives a job its environment."""
        if not self.modules:
            return self.setup
        return (
            f"{self.setup}\n"
            "command -v module >/dev/null || . /etc/profile\n"
            f"module load {shlex.join(self.modules)} || exit"
        )

    def batch_script(self, name: str, log: str, slots: int, body: str, wall_time_s: int | None = None) -> str:
        """A script for sbatch that runs `body` once, on the first node, with CPUs for `slots` pieces."""
        nodes = min(self.nodes, slots)
        values = {
            "job-name": name,
            "output": f'"{log}"',
            "open-mode": "append",
            "nodes": nodes,
            "ntasks-per-node": 1,
            "cpus-per-task": -(-slots // nodes) * self.cpus_per_piece,
            "time": -(-(wall_time_s or self.wall_time_s) // 60),
            "account": self.account,
            "qos": self.qos,
            "partition": self.partition,
            "reservation": self.reservation,
            "constraint": self.constraint,
            "mem": self.memory,
        }
        options = [f"--{key}={value}" for key, value in values.items() if value is not None]
        directives = [f"#SBATCH {option}" for option in [*options, "--no-requeue", *self.options]]
        return "\n".join(["#!/bin/sh", *directives, self.preamble(), body, ""])


_WAITING = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD"}
_FORGOTTEN = "FORGOTTEN"
_ENDINGS = {
    _FORGOTTEN: "Slurm no longer knows it",
    "BOOT_FAIL": "its node failed to boot",
    "CANCELLED": "it was cancelled",
    "COMPLETED": "its script ended",
    "DEADLINE": "it missed its deadline",
    "FAILED": "its script failed",
    "NODE_FAIL": "its node failed",
    "OUT_OF_MEMORY": "it ran out of memory",
    "PREEMPTED": "it was preempted",
    "TIMEOUT": "it reached its time limit",
}


@dataclass(frozen=True)
class State:
    """A job's state, as squeue and sacct spell it."""

    name: str

    @property
    def waiting(self) -> bool:
        return self.name in _WAITING

    @property
    def ending(self) -> str | None:
        """Why the job is over. A state that we do not know is never an ending."""
        return _ENDINGS.get(self.name)


def seconds(duration: str) -> int:
    """Read squeue's `[days-][hours:]minutes:seconds`. Its words, such as INVALID, give 0."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", duration)):
        return 0
    days, hours, minutes, rest = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + rest


class RefusedError(NeedsPersonError):
    """Slurm will not take this request as it stands."""


def refusal(exit_status: int, complaint: str) -> IntershotError | None:
    """The error for an sbatch that surely submitted nothing, or None if it may have."""
    lost_reply = (
        r"timed out|timeout|zero bytes|unexpected message|communication|(send|receive|shutdown) failure|reset"
    )
    if exit_status not in (1, 126, 127, 255) or not complaint or re.search(lost_reply, complaint, re.I):
        return None
    # Every limit gets the same sentence about a "job submit limit". The limit's own name comes before it.
    limit = re.search(r"\b(?:QOS|Assoc)(?:Max|Min|Grp)\w+", complaint)
    passing = r"unable to contact|temporarily|try again|standby|submit limit|SubmitJob"
    if re.search(passing, limit[0] if limit else complaint, re.I):
        return TransientError(f"Slurm cannot take a job now: {complaint}")
    return RefusedError(f"Slurm refused the job: {complaint}", "Correct the site's launcher table.")


@dataclass(frozen=True)
class Report:
    """What Slurm says of one job."""

    state: State
    elapsed_s: int = 0
    reason: str = ""


def report_script(job_id: str) -> str:
    """The sh that asks after a job, whose id may be a variable. `read_report` reads all that it prints."""
    return (
        f'answer=$(squeue --noheader --states=all --jobs="{job_id}" --format="job|%T|%M|%r" 2>&1)\n'
        'printf "%s\\n" "$answer"\n'
        'case $answer in *"Invalid job id"*)\n'
        f'    sacct --noheader --allocations --parsable2 --jobs="{job_id}" --format=State 2> /dev/null |\n'
        '        sed "s/^/account|/"\n'
        "esac\n"
    )


def read_report(answer: str) -> Report | None:
    """None unless Slurm has said something of the job: an squeue that times out can exit 0 with no rows."""
    if row := re.search(r"^job\|(\w+)\|([^|]*)\|(.*)$", answer, re.M):
        return Report(State(row[1]), seconds(row[2]), row[3].replace("None", ""))
    if "Invalid job id" in answer:  # The controller drops a job some minutes after its end.
        row = re.search(r"^account\|(\w+)", answer, re.M)
        return Report(State(row[1] if row else _FORGOTTEN))
    return None
