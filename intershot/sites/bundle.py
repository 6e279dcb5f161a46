"""Packs a job into one tar file: its pieces' files, and the script that runs them."""

import gzip
import re
import shlex
import tarfile
from importlib.resources import files

from connectors.errors import PermanentError
from connectors.shell import exports
from intershot.sites import stream
from intershot.sites.job import Job
from intershot.sites.launcher import Launcher
from intershot.sites.place import OUTPUT, RunFolder

MAX_PIECES = 10_000
_MAX_COMPRESSED_BYTES = 32 << 20
"""A small bundle's time goes in TCP's slow start. A larger one crosses faster than it would compress."""
# GNU tar reads a backslash in a name as an escape.
_PATH_PART = re.compile(r"(?!\.\.?$)[^/\\\x00-\x1f]{1,255}")


def pack(job: Job, folder: RunFolder, slots: int, launcher: Launcher, *, packs_output: bool) -> bytes:
    _check(job)
    members = {
        "logs/": b"",
        "environment": exports(job.environment).encode(),
        "run.sh": _runner(job, folder, slots, launcher, packs_output).encode(),
    }
    for index, piece in enumerate(job.pieces):
        members[f"scripts/{index}"] = f". ../../environment\n{piece.script}\n".encode()
        members[f"pieces/{piece.name}/"] = b""
        members |= {f"pieces/{piece.name}/{name}": content for name, content in piece.files.items()}
    if packs_output:
        everything = stream.Reader(job, (), 0).wanted(in_order=launcher.writes_in_order)
        members["pack.sh"] = stream.follower(folder, job, everything, once=True).encode()
    blocks = []
    for path, content in members.items():
        header = tarfile.TarInfo(path)
        header.size = len(content)
        if path.endswith("/"):
            header.type, header.mode = tarfile.DIRTYPE, 0o755
        blocks += [
            header.tobuf(tarfile.GNU_FORMAT, "utf-8"),
            content,
            bytes(-len(content) % tarfile.BLOCKSIZE),
        ]
    archive = b"".join([*blocks, bytes(2 * tarfile.BLOCKSIZE)])
    return gzip.compress(archive, 1 if len(archive) <= _MAX_COMPRESSED_BYTES else 0, mtime=0)


def _runner(job: Job, folder: RunFolder, slots: int, launcher: Launcher, packs_output: bool) -> str:
    pack = f"sh pack.sh > {OUTPUT}.part && mv {OUTPUT}.part {OUTPUT}" if packs_output else "true"
    lines = [
        f"pieces={len(job.pieces)} slots={min(slots, len(job.pieces))} max_log_bytes={stream.MAX_LOG_BYTES}",
        f"job={job.name}",
        f"pack() {{ {pack}; }}",
    ]
    for index, piece in enumerate(job.pieces):
        run = f"sh -c '. ../../scripts/{index}' {folder.tag}"
        command = launcher.piece_command(piece, run)
        lines.append(f"piece_{index}() {{\ncd pieces/{shlex.quote(piece.name)} || exit\n{command}\n}}")
    return "\n".join([*lines, files(__package__).joinpath("run.sh").read_text()])


def _check(job: Job) -> None:
    names = [piece.name for piece in job.pieces]
    if not 0 < len(names) <= MAX_PIECES or len(set(names)) < len(names):
        raise PermanentError(f"A job needs 1 to {MAX_PIECES} pieces, each with a name of its own")
    for piece in job.pieces:
        paths = [*piece.files, *(filename for group in piece.outputs for filename in group)]
        for name, parts in [(piece.name, [piece.name]), *((path, path.split("/")) for path in paths)]:
            if not all(map(_PATH_PART.fullmatch, parts)):
                raise PermanentError(f"{name!r} cannot name a piece or a file inside its folder")
