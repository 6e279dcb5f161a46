"""`intershot init` and `intershot doctor`"""

import json
from dataclasses import asdict
from datetime import datetime, time, timedelta
from importlib.resources import files
from string import Template
from typing import Annotated

import typer

from connectors.errors import PermanentError
from intershot.cli.common import (
    DEFAULT_FACILITY,
    FacilityOption,
    JsonOption,
    ledger_of,
    print_json,
    print_table,
)

_RUN_DAY = timedelta(hours=12)
_NO_SERVER = "mdsplus.example.org:8000"


def init(
    name: Annotated[str | None, typer.Option(help="The machine's name, for a new file.")] = None,
    mdsplus: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Its MDSplus server, for a new file.")
    ] = None,
    tree: Annotated[str | None, typer.Option(help="Its own tree, for a new file.")] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Make a facility file, and the model trees for its results.

    A file that exists is never changed, and a tree that exists only gains the nodes that it lacks.
    The trees wait for a second call if the new file has no server yet.
    """
    from intershot.facility.load import FacilityError, load_facility
    from intershot.result_trees import create_result_trees

    if new := not facility_file.exists():
        values = {"name": name or "TOKAMAK", "tree": tree or "TOKAMAK", "address": mdsplus or _NO_SERVER}
        starter = Template((files("intershot.facility") / "starter.toml").read_text(encoding="utf-8"))
        facility_file.parent.mkdir(parents=True, exist_ok=True)
        text = starter.substitute(
            {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
        )
        facility_file.write_text(text, encoding="utf-8")
    elif name or mdsplus or tree:
        raise PermanentError(
            f"{facility_file} exists, and --name, --mdsplus and --tree are for a new file. Edit it instead."
        )
    try:
        facility = load_facility(facility_file)
    except FacilityError:
        if new:
            facility_file.unlink()
        raise
    if new and not as_json:
        print(f"Wrote {facility_file}. Edit it for your machine, then run `intershot init` again.")
    has_server = facility.mdsplus.server(facility.mdsplus.results).address != _NO_SERVER
    if not (new or has_server):
        raise PermanentError(f"Put your MDSplus server in place of {_NO_SERVER} in {facility_file}.")
    trees = create_result_trees(facility) if has_server else []
    if as_json:
        print_json({"facility": str(facility_file.absolute()), "created": new, "trees": trees})
    elif trees:
        print(f"These model trees are ready: {', '.join(trees)}")


def doctor(
    until: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="When the run day ends: 17:30 or 2027-03-01T17:30. By default in 12 hours."
        ),
    ] = None,
    shot: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Read this shot's signals, not a recent one's.")
    ] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Check everything that a run day needs; status 1 if anything is wrong."""
    end = end_of_day(until, datetime.now().astimezone())
    with ledger_of(facility_file) as facility:
        from intershot.doctor.examination import examine

        findings = examine(facility, facility_file, end, shot)
    faults = sum(not finding.ok for finding in findings)
    if as_json:
        print_json({"ok": not faults, "findings": [asdict(finding) for finding in findings]})
    else:
        print_table(
            ("", "check", "finding"),
            (("ok" if f.ok else "FAULT", f.subject, f"{f.detail}\n{f.remedy}".strip()) for f in findings),
        )
        print(f"\n{faults} of {len(findings)} checks found a fault." if faults else "\nReady for a run day.")
    raise typer.Exit(1 if faults else 0)


def end_of_day(text: str | None, now: datetime) -> datetime:
    """A bare time is its next occurrence, a bare date is that day's end, and no zone means the local one."""
    if text is None:
        return now + _RUN_DAY
    text = text.strip()
    try:
        if ":" in text[:3]:
            clock = time.fromisoformat(text if text[2] == ":" else f"0{text}")
            end = datetime.combine(now.date(), clock, clock.tzinfo or now.tzinfo)
            return end if end > now else end + timedelta(days=1)
        end = datetime.fromisoformat(text).astimezone()
    except (ValueError, IndexError):
        raise PermanentError(f"--until {text!r} is not a time such as 17:30 or 2027-03-01T17:30.") from None
    if ":" not in text and "T" not in text:
        end += timedelta(days=1)
    if end <= now:
        raise PermanentError(f"--until {text} has passed already.")
    return end
