"""`intershot drill`"""

from typing import Annotated, Any

import typer

from connectors.errors import PermanentError
from intershot.cli.common import JsonOption, print_json, print_table
from intershot.cli.serve import HomeOption, home_folder, until_stopped


def drill(
    shots: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many shots to fire.")] = 10,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="Decides the shots and the faults.")] = 0,
    faults: Annotated[
        list[str] | None, typer.Option("--fault", metavar="KIND", help="Only this kind; may be repeated.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Inject faults into a simulated run day, then audit it; status 1 if anything was harmed."""
    if home and home.exists() and any(home.iterdir()):
        raise PermanentError(f"{home} is not empty, and a drill needs a facility of its own.")
    from intershot.ledger.database import open_ledger
    from intershot.simulator.drill.rig import Rig

    with until_stopped(), home_folder(home) as folder, Rig(folder, seed) as rig:
        open_ledger(rig.facility)
        from intershot.simulator.drill import rounds

        report = rounds.drill(rig, shots, faults or [])
        if as_json:
            print_json(report)
        else:
            _print(report, ("shots", "faults", "succeeded", *rounds.BREACHES))
        raise typer.Exit(1 if report["findings"] else 0)
    raise typer.Abort


def _print(report: dict[str, Any], totals: tuple[str, ...]) -> None:
    print_table(
        ("fault", "times", "median recovery", "worst"),
        (
            (kind, row["count"], f"{row['median']} s", f"{row['worst']} s")
            for kind, row in report["recovery_s"].items()
        ),
    )
    left_out = [f"{kind} was left out: {why}." for kind, why in report["not_possible_here"].items()]
    print("", *left_out, *report["findings"], ", ".join(f"{key} {report[key]}" for key in totals), sep="\n")
