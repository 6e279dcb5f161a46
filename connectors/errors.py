"""The one root of our errors, and its three kinds. The kind decides what happens to a run."""


class IntershotError(Exception):
    """A fault whose message names its cause, fit to show to a user."""


class TransientError(IntershotError):
    """Trying again may work: a dropped connection, a busy server."""


class PermanentError(IntershotError):
    """Trying again cannot work: bad input, a code that crashed."""


class NeedsPersonError(IntershotError):
    """Nothing will work until someone acts: an expired credential, a full disk."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}"
