"""Logs as JSON lines, which carry the shot and the run, and never a secret."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol, runtime_checkable

import structlog
from structlog.typing import EventDict

from connectors.config import without_secrets


@runtime_checkable
class Subject(Protocol):
    """A line that has one of these among its arguments carries its fields."""

    @property
    def log_fields(self) -> dict[str, object]: ...


def log_as_json(stream: IO[str] | None = None) -> None:
    handler = logging.StreamHandler(stream or sys.stderr)
    handler.addFilter(_prepare)
    chain: list[structlog.typing.Processor] = [
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.contextvars.merge_contextvars,
        _add_subjects,
    ]
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(structlog.processors.JSONRenderer(), foreign_pre_chain=chain)
    )
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    for chatty in ("httpx", "paramiko"):
        logging.getLogger(chatty).setLevel(logging.WARNING)


@contextmanager
def about(subject: Subject) -> Iterator[None]:
    """Inside an Airflow task, whose handlers are Airflow's, every line then carries the subject's fields."""
    for handler in logging.getLogger().handlers:
        handler.addFilter(_prepare)
    with structlog.contextvars.bound_contextvars(**subject.log_fields):
        yield


def _prepare(record: logging.LogRecord) -> bool:
    """Make the record plain text, traceback included, since an error can quote what a server was sent."""
    if isinstance(record.msg, dict):  # Airflow's own, on its way from structlog.
        return True
    subjects = [each for each in record.args or () if isinstance(each, Subject)]
    if subjects:
        record.subjects = subjects
    text = record.getMessage()
    if record.exc_info:
        text = "\n".join([text, "".join(traceback.format_exception(*record.exc_info))])
    record.msg, record.args, record.exc_info, record.exc_text = without_secrets(text), (), None, None
    return True


def _add_subjects(_logger: object, _level: str, line: EventDict) -> EventDict:
    for subject in getattr(line["_record"], "subjects", ()):
        line.update(subject.log_fields)
    return line
