"""A run's files, as the spool has them."""

from collections.abc import AsyncIterator, Sequence
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import FileResponse, Http404, HttpResponse
from django.utils.http import content_disposition_header

from codes.protocol import Piece
from intershot.facility.model import Facility
from intershot.ledger.models import Run
from intershot.ledger.summaries import leading_attempt
from intershot.stages.spool import Spool
from webapp.request import Request

LOG_TAIL_BYTES = 16_000
MOST_LOGS = 64
_CHUNK_BYTES = 2**20


def spool_of(facility: Facility, run: Run) -> Spool | None:
    attempt = leading_attempt(run)
    return Spool(facility, attempt) if attempt else None


def logs(spool: Spool | None) -> dict[str, str]:
    """By piece, the end of what it printed on the site."""
    if spool is None or not spool.outputs.exists():
        return {}
    tails = {}
    with ZipFile(spool.outputs) as archive:
        members = [member for member in archive.infolist() if "/" not in member.filename]
        for member in sorted(members, key=lambda member: member.filename)[:MOST_LOGS]:
            with archive.open(member) as log:
                is_cut = log.seek(max(member.file_size - LOG_TAIL_BYTES, 0)) > 0
                text = log.read().decode(errors="replace")
            tails[member.filename.removesuffix(".log")] = "…" + text if is_cut else text
    return tails


def zipped(pieces: Sequence[Piece], name: str) -> HttpResponse:
    """A folder for each piece, and beside it the script that runs there."""
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for piece in pieces:
            archive.writestr(f"{piece.name}.sh", piece.script)
            for filename, content in piece.files.items():
                archive.writestr(f"{piece.name}/{filename}", content)
    disposition = content_disposition_header(True, f"{name}.zip")
    return HttpResponse(buffer.getvalue(), "application/zip", headers={"Content-Disposition": disposition})


def inputs(request: Request, run: Run) -> HttpResponse:
    spool = spool_of(request.facility, run)
    if not (plan := spool and spool.plan.load()):
        raise Http404(f"The spool has no inputs of {run}.")
    return zipped(plan.pieces, f"{_stem(run)}-inputs")


def outputs(request: Request, run: Run) -> FileResponse:
    spool = spool_of(request.facility, run)
    if spool is None or not spool.outputs.exists():
        raise Http404(f"The spool has no outputs of {run}.")
    response = FileResponse(
        spool.outputs.open("rb"), as_attachment=True, filename=f"{_stem(run)}-outputs.zip"
    )
    if isinstance(request, ASGIRequest):  # There Django would read the whole file before sending any.
        response.streaming_content = _chunks(spool.outputs)
    return response


async def _chunks(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := await sync_to_async(file.read)(_CHUNK_BYTES):
            yield chunk


def _stem(run: Run) -> str:
    return f"{run.shot_id}-{run.analysis}-{run.number}"
