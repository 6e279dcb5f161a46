"""Errors that codes raise."""

from connectors.errors import IntershotError, PermanentError


class FormatError(PermanentError):
    """A file is cut off, damaged or of another kind than expected."""


class NothingToAnalyseError(IntershotError):
    """The shot gives this code no work, as when there was no plasma. The run is skipped, not failed."""
