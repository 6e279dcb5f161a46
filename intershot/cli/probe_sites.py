"""`intershot probe` by itself, which measures the paths to sites."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import IntershotError, PermanentError
from intershot.cli.common import (
    DEFAULT_FACILITY,
    FacilityOption,
    JsonOption,
    ledger_of,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from intershot.network.probing import Measured, Point


def sites(
    context: typer.Context,
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="By default, every site with an SSH login.")
    ] = None,
    dscp: Annotated[
        list[int] | None,
        typer.Option(min=0, max=63, metavar="N", help="The marks to compare; by default its analyses'."),
    ] = None,
    max_rate: Annotated[float, typer.Option(min=1, metavar="MBPS", help="The most to send at.")] = 1000,
    seconds: Annotated[float, typer.Option(min=0.5, max=60, metavar="N", help="For each rate.")] = 2,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Measure each site's path, and keep the result in the ledger. It fills the path: choose a quiet time."""
    if context.invoked_subcommand:
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
        return
    with ledger_of(facility_file) as facility:
        from intershot.ledger.models import Probe
        from intershot.network.marks import dscps_to
        from intershot.network.probing import measure

        names = site or [name for name, each in facility.sites.items() if each.ssh] or list(facility.sites)
        logins = {name: login for name in names if (login := facility.site(name).ssh)}
        if lacking := [name for name in names if name not in logins]:
            raise PermanentError(f"A path is probed over SSH, and {lacking[0]} has no ssh table.")
        Probe.objects.exists()  # Fail now if the result could not be kept.
        results = []
        for name, login in logins.items():
            try:
                measured = measure(login, dscp or dscps_to(facility, name), max_rate, seconds, _tell)
            except IntershotError as fault:
                print(f"intershot: {name}: {fault}", file=sys.stderr)
                continue
            Probe.objects.create(site=name, **asdict(measured))
            results.append({"site": name, **asdict(measured)})
            if not as_json:
                _print(name, measured)
        if as_json:
            print_json(results)
        raise typer.Exit(0 if len(results) == len(logins) else 1)


def _tell(point: "Point") -> None:
    if sys.stderr.isatty():
        print(f"\x1b[K{point.label}: {point.goodput_mbps:.0f} Mb/s", end="\r", file=sys.stderr)


def _print(site: str, measured: "Measured") -> None:
    print(f"{site}: round trip {measured.rtt_ms:.1f} ms at least, {measured.median_rtt_ms:.1f} ms as a rule")
    curves: dict[str, dict[float, str]] = {}
    for point in measured.points:
        curves.setdefault(point.label, {})[point.rate_mbps] = f"{point.goodput_mbps:.1f}"
    rates = sorted({point.rate_mbps for point in measured.points})
    rows = ([f"{rate:g}", *(curve.get(rate) for curve in curves.values())] for rate in rates)
    print_table(["Mb/s offered", *curves], rows)
