"""Sends each piece through a queue that only the site's own commands can drive, such as PPPL's for TRANSP.

A detached shell on the login host runs those commands in place of the piece's script.
"""

import re
import shlex
from dataclasses import replace
from importlib.resources import files
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from codes.protocol import Piece
from connectors.config import Config, Seconds
from connectors.errors import PermanentError
from connectors.findings import Finding
from connectors.shell import exports
from intershot.sites.launcher import Status
from intershot.sites.launchers.direct import DirectLauncher
from intershot.sites.part import SiteContext
from intershot.sites.place import RunFolder

_LABEL = re.compile(r"(?<!\$)\{([a-z_]+)\}")

_PPPL_CLEAN_UP = "globus-job-submit transpgrid.pppl.gov /u/pshare/globus/transp_cleanup {run_id} {device}"
PROFILES: dict[str, dict[str, Any]] = {
    "pppl-grid": {
        "prepare": [
            # trdat marks an error with ?, and exits 0. A row of four or more is only decoration.
            "trdat {device} {run_id} Q > trdat.log 2>&1; status=$?; cat trdat.log; "
            "[ $status = 0 ] && ! sed 's/?????*//g' trdat.log | grep -q '?'",
            "echo 'Between-pulse run by Intershot' > {run_id}CC.TMP && "
            "printf '%s\\n' {device} 60 Y Y | EDITOR=cat tr_start {run_id} notriage && "
            "ls {run_id}_{device}.REQUEST",
        ],
        "submit": "tr_send_pppl.pl {device} {run_id} NOMDSPLUS",
        "poll": "tr_look {run_id} {device} nomdsplus",
        "queued": "submitted",
        "running": "active|mdswrite",
        "finished": "success|fetched",
        "failed": "stopped|cancell?ed|suspended|nopriv",
        # The archive may come some time after tr_fetch_r9 has returned.
        "fetch": "tr_fetch_r9 {run_id} {device} {year} && "
        "until tar xzf {device}.*{run_id}.tar.gz 2> /dev/null; do sleep 3; done && ls {run_id}.CDF",
        "explain": "tr_fetch_r9 {run_id} {device} {year} && for try in 1 2 3 4 5 6 7 8 9 10; do "
        "tar xzf {device}.*{run_id}.tar.gz {run_id}tr.log 2> /dev/null && break; sleep 3; done; "
        "tail -n 200 {run_id}tr.log",
        "cancel": _PPPL_CLEAN_UP,
        "clean_up": _PPPL_CLEAN_UP,
        "check": "for program in trdat tr_start tr_send_pppl.pl tr_look tr_fetch_r9 globus-job-submit; do "
        'command -v $program > /dev/null || { echo "$program was not found"; exit 1; }; done',
    }
}


class ServiceConfig(Config):
    """Drive a queue by commands. Each is sh, in which `{run_id}` stands for that label of the piece."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["service"] = "service"
    """The launcher's name."""
    profile: Literal["pppl-grid"] | None = None
    """Ready values for the commands and patterns; any that is given here replaces the profile's."""
    setup: str = ""
    """Run before each command, to load modules."""
    prepare: tuple[str, ...] = ()
    """Commands that check and pack the input."""
    submit: str = Field(min_length=1)
    """Sends the run to the queue. It is never repeated."""
    poll: str = Field(min_length=1)
    """Prints the run's present state."""
    queued: str = Field(min_length=1)
    """Words in that answer that mean waiting, as an extended regular expression in any case."""
    running: str = Field(min_length=1)
    """The same for computing."""
    finished: str = Field(min_length=1)
    """The same for success."""
    failed: str = Field(min_length=1)
    """The same for failure."""
    fetch: str = Field(min_length=1)
    """Puts the output files in the current folder."""
    explain: str = ""
    """Prints a failed run's log."""
    cancel: str = Field(min_length=1)
    """Ends the run."""
    clean_up: str = ""
    """Removes an ended run from the service."""
    check: str = ""
    """Run by `intershot doctor`, without labels; it fails if the service cannot be used."""
    poll_s: int = Field(default=30, ge=1)
    """The time between polls."""
    command_limit_s: Seconds = 1800
    """How long one command may take, where the site has `timeout`."""

    @model_validator(mode="before")
    @classmethod
    def _from_profile(cls, table: Any) -> Any:
        return {**PROFILES.get(str(table.get("profile")), {}), **table} if isinstance(table, dict) else table

    def open(self, site: SiteContext) -> "ServiceLauncher":
        return ServiceLauncher(self, site)


class ServiceLauncher(DirectLauncher):
    writes_in_order = False

    def __init__(self, config: ServiceConfig, site: SiteContext) -> None:
        super().__init__(site)
        self._config = config

    def piece_command(self, piece: Piece, run: str) -> str:
        config = self._config
        commands = {
            name: self._filled(getattr(config, name), piece)
            for name in ("submit", "poll", "fetch", "explain", "cancel", "clean_up")
        }
        commands["cancel"] = f"cd pieces/{shlex.quote(piece.name)} || exit\n{commands['cancel']}"
        patterns = {name: getattr(config, name) for name in ("queued", "running", "finished", "failed")}
        steps = [f"call {shlex.quote(self._filled(step, piece))}" for step in config.prepare]
        return "\n".join(
            [
                *(f"{name}={shlex.quote(value)}" for name, value in (commands | patterns).items()),
                f"poll_s={config.poll_s} limit=",
                f"command -v timeout > /dev/null && limit='timeout {config.command_limit_s:.3f}'",
                'call() { $limit sh -c "$1"; }',
                f"prepare() {{ {' && '.join(['true', *steps])}; }}",
                files(__package__).joinpath("service.sh").read_text(),
            ]
        )

    def _filled(self, command: str, piece: Piece) -> str:
        """Labels become variables, which no shell reads as code however the command quotes them."""
        if not command:
            return ""
        used = set(_LABEL.findall(command))
        if lacking := used - piece.labels.keys():
            raise PermanentError(
                f"The service's commands need the label {{{min(lacking)}}}, "
                f"and the piece {piece.name} has only: {', '.join(piece.labels) or 'none'}"
            )
        labels = exports({f"label_{name}": piece.labels[name] for name in sorted(used)})
        filled = _LABEL.sub(r'"${label_\1}"', command)
        return f". ../../environment\n{labels}{self._config.setup}\n{filled}"

    def status(self, folder: RunFolder) -> Status:
        status = super().status(folder)
        if status.state != "running":
            return status
        return replace(
            status, reason=self._shell.run(f"cat {folder.quoted}/service.*.answer | tail -n 1").text[:200]
        )

    def cancel(self, folder: RunFolder) -> None:
        super().cancel(folder)
        # The service may well complain of a run that it never accepted.
        script = f"""
            cd {folder.quoted} 2> /dev/null || exit 0
            status=0
            for script in service.*.cancel; do
                [ -f "$script" ] || continue
                sh "$script" >&2 || [ ! -e "${{script%.cancel}}.accepted" ] || {{ status=1; continue; }}
                rm -f "$script"
            done
            exit $status
        """
        self._shell.run(script).checked("Cancelling the run on the service")

    def preamble(self) -> str:
        return self._config.setup

    def check(self) -> list[Finding]:
        if not self._config.check:
            return []
        done = self._shell.run(f"{self._config.setup}\n{self._config.check}")
        detail = f"{done.text} {done.stderr}".strip() or f"its check exits with {done.exit_status}"
        remedy = (
            "Correct the launcher's setup, or renew the service's credentials." if done.exit_status else ""
        )
        return [Finding("service", not done.exit_status, detail, remedy)]
