"""Why a slice has no result."""

from connectors.errors import PermanentError


class InputError(PermanentError):
    """A slice's input is wrong, or asks for something that this engine does not do."""


class NoEquilibriumError(PermanentError):
    """The measurements lead to no confined plasma."""
