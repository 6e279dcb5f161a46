"""`intershot ship`, which moves files of any size to a site or back."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import PermanentError
from intershot.cli.common import DEFAULT_FACILITY, FacilityOption, JsonOption, print_json

if TYPE_CHECKING:
    from connectors.ssh.bulk.streams import Tell


def ship(
    site: Annotated[str, typer.Argument(help="One of the facility file's sites.")],
    paths: Annotated[list[Path] | None, typer.Argument(help="Files and folders.")] = None,
    *,
    to: Annotated[str, typer.Option(metavar="FOLDER", help="Where they go: an absolute path on the site.")],
    shot: Annotated[int | None, typer.Option(min=1, metavar="N", help="Send this shot's tree files.")] = None,
    tree: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Of these trees; by default the machine's own.")
    ] = None,
    tree_path: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Where they are; by default as MDSplus's variables say."),
    ] = None,
    back: Annotated[
        bool, typer.Option("--back", help="The other way: PATHS are on the site, and FOLDER is here.")
    ] = False,
    rate: Annotated[float | None, typer.Option(min=0.1, metavar="MBPS", help="Hold this many Mb/s.")] = None,
    deadline: Annotated[
        float | None, typer.Option(min=0.1, metavar="SECONDS", help="Hold the rate that takes this long.")
    ] = None,
    analysis: Annotated[
        str | None, typer.Option(metavar="NAME", help="Mark the packets as this analysis may.")
    ] = None,
    facility_file: FacilityOption = DEFAULT_FACILITY,
    as_json: JsonOption = False,
) -> None:
    """Send files, or a shot's tree files, to a site. Repeat the command to resume it."""
    if not (paths or shot):
        raise typer.BadParameter("give files, folders or --shot")
    if shot is None and (tree or tree_path):
        raise typer.BadParameter("--tree and --tree-path need --shot")
    if back and shot:
        raise typer.BadParameter("--back takes paths, not --shot")

    from connectors.mdsplus.tree_files import pulse_files
    from connectors.route import Route
    from connectors.ssh.bulk.files import local_files
    from intershot.facility.load import load_facility
    from intershot.sites.site import Site

    facility = load_facility(facility_file)
    route = Route(dscp=facility.analysis(analysis).dscp if analysis else 0, rate_mbps=rate)
    with Site(facility.site(site), route) as there, _progress_bar() as tell:
        if back:
            moved = there.streams.fetch(*_folder_and_names(paths or []), Path(to), deadline, tell)
        else:
            sources = list(paths or [])
            for name in (tree or [facility.mdsplus.tree]) if shot else ():
                sources += pulse_files(name, shot or 0, tree_path).values()
            if not (files := local_files(sources)):
                raise PermanentError("Those folders hold no files.")
            moved = there.streams.send(files, to, deadline, tell)
    if as_json:
        print_json({**asdict(moved), "rate_mbps": moved.rate_mbps})
        return
    skipped = f"; {moved.skipped_bytes / 1e6:,.1f} MB was there already" if moved.skipped_bytes else ""
    print(
        f"Files: {moved.files:,}, {moved.total_bytes / 1e6:,.1f} MB, in {moved.seconds:.1f} s "
        f"at {moved.rate_mbps:,.0f} Mb/s. Streams: {moved.streams}{skipped}."
    )


def _folder_and_names(paths: list[Path]) -> tuple[str, list[str]]:
    if not all(path.is_absolute() and path.name for path in paths):
        raise typer.BadParameter("give the site's files and folders as absolute paths")
    folder = posixpath.commonpath([path.parent for path in paths])
    return folder, [path.relative_to(folder).as_posix() for path in paths]


@contextmanager
def _progress_bar() -> Iterator["Tell"]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    with progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        "{task.description}",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("logging in", total=None)
        yield lambda now: bar.update(
            task, completed=now.done_bytes, total=now.total_bytes, description=f"streams: {now.streams}"
        )
