"""What `intershot doctor` looks at on a site that has a shell."""

import shlex
import time
from collections.abc import Mapping, Sequence
from datetime import datetime

from codes.protocol import Engine
from connectors.findings import Finding
from connectors.shell import Shell, exports
from intershot.sites.part import Part

_MAX_SKEW_S = 5


def folder(shell: Shell, path: str, needed_mb: int) -> Finding:
    quoted = shlex.quote(path)
    done = shell.run(
        f"mkdir -p {quoted} && cd {quoted} && true > .check.$$ && "
        "{ tar czf .check.$$.tar .check.$$; s=$?; rm -f .check.$$ .check.$$.tar; [ $s = 0 ]; } && df -Pk ."
    )
    if done.exit_status:
        remedy = "Give the site a folder that its account can write to, tar and gzip."
        return Finding("disk", False, f"{path} cannot be used: {done.stderr}", remedy)
    columns = done.text.splitlines()[-1].split()
    capacity = next(
        index for index, column in enumerate(columns) if index > 3 and column.endswith(("%", "-"))
    )
    free_mb = int(columns[capacity - 1]) * 1024 // 10**6
    ok = free_mb >= needed_mb
    return Finding(
        "disk", ok, f"{free_mb} MB free in {path}", "" if ok else f"Free at least {needed_mb} MB there."
    )


def clock(shell: Shell) -> Finding:
    before = time.time()
    theirs = int(shell.run("date +%s").checked("Reading the clock")) + 0.5
    skew_s = theirs - min(max(theirs, before), time.time())
    ok = abs(skew_s) <= _MAX_SKEW_S
    detail = f"{abs(skew_s):.0f} s {'ahead of' if skew_s >= 0 else 'behind'} ours"
    return Finding("clock", ok, detail, "" if ok else "Run NTP on both: certificates depend on it.")


def engines(shell: Shell, by_code: Mapping[str, Engine], preamble: str) -> list[Finding]:
    findings = []
    for code, engine in by_code.items():
        if engine.command:
            program = engine.command[0]
            done = shell.run(
                f"{{ true\n{preamble}\n}} >&2\n{exports(engine.environment)}"
                f"path=$(command -v {shlex.quote(program)}) && "
                '[ -f "$path" ] && [ -x "$path" ] && echo "$path"'
            )
            if done.exit_status:
                remedy = "Install it on the site, or correct the engine's command."
                detail = f"{program} was not found. {done.stderr}".strip()
                findings.append(Finding(f"engine {code}", False, detail, remedy))
            else:
                findings.append(
                    _absent_folder(shell, code, engine) or Finding(f"engine {code}", True, done.text)
                )
    return findings


def _absent_folder(shell: Shell, code: str, engine: Engine) -> Finding | None:
    """A variable whose value starts and ends with a slash names a folder, such as EFIT's tables."""
    for name, value in engine.environment.items():
        if value[:1] == value[-1:] == "/" and shell.run(f"cd {shlex.quote(value)}").exit_status:
            remedy = f"Put the folder on the site, or correct the engine's environment.{name}."
            return Finding(f"engine {code}", False, f"{name} is {value}, which cannot be opened", remedy)
    return None


def outages(parts: Sequence[Part], until: datetime) -> list[Finding]:
    now = [outage for part in parts if (outage := part.outage())]
    found = now or [outage for part in parts for outage in part.planned_outages(until)]
    return [
        Finding("outages", False, each, "List another site for the analyses that run here.") for each in found
    ]


def credentials(expiry: datetime | None, until: datetime) -> list[Finding]:
    if expiry is None:
        return []
    detail = f"valid until {expiry.astimezone():%Y-%m-%d %H:%M %Z}"
    remedy = f"Renew them: the run day ends {until.astimezone():%Y-%m-%d %H:%M}."
    return [Finding("credentials", expiry >= until, detail, "" if expiry >= until else remedy)]
