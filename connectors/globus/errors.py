"""Answers of Globus that callers act on."""

from connectors.errors import TransientError


class UnansweredError(TransientError):
    """Globus did not answer, so what was asked of it may or may not have happened."""


class PathMissingError(TransientError):
    """The collection says that it has no such path."""


class PathTakenError(TransientError):
    """The collection says that the path exists already."""
