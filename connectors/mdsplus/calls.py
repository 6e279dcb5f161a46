"""A TDI expression to evaluate on a server, and the server's answer."""

from dataclasses import dataclass

import numpy as np
from mdsthin import exceptions

from connectors.errors import IntershotError, NeedsPersonError, PermanentError, TransientError
from connectors.mdsplus import wire

NO_DATA: int = exceptions.TreeNODATA.status
NO_NODE: int = exceptions.TreeNNF.status
NO_TREE = frozenset(
    {exceptions.TreeFOPENR.status, exceptions.TreeFILE_NOT_FOUND.status, exceptions.TreeNOPATH.status}
)
"""What servers of several ages answer for a pulse that is absent, and for a tree that they do not know."""

UNREADABLE = frozenset(
    getattr(exceptions, f"Tree{name}").status for name in ("BADRECORD", "DFREAD", "INVDFFCLASS", "NCIREAD")
)
"""What a node gives when a pulse's files do not agree, as after a power cut."""

MISWRITTEN = frozenset(
    getattr(exceptions, f"Tdi{name}").status
    for name in ("SYNTAX", "EXTRANEOUS", "UNBALANCE", "UNKNOWN_VAR", "MISS_ARG", "EXTRA_ARG")
)
"""What an expression gives when it is at fault itself, whatever the pulse holds."""

_PASSING = {exceptions.TreeLOCK_FAILURE.status, exceptions.TreeCONNECTFAIL.status}
_FILE_TROUBLE = {
    exceptions.TreeFAILURE.status,
    exceptions.TreeFCREATE.status,
    exceptions.TreeFOPENR.status,
    exceptions.TreeFOPENW.status,
    exceptions.TreeNCIREAD.status,
    exceptions.TreeNCIWRITE.status,
    exceptions.TreeNOPATH.status,
    exceptions.TreeREADONLY.status,
    exceptions.TreeREADONLY_TREE.status,
    exceptions.TreeTREEFILEREADERR.status,
    exceptions.TreeWRITETREEERR.status,
    exceptions.MDSplusERROR.status,
}


class Call:
    """An expression of ours, with a value for each `$` in it. Nobody else's text goes into the expression."""

    def __init__(self, expression: str, *arguments: wire.Datum | str | int, reply_bytes: int = 0) -> None:
        self.parts = [_datum(part) for part in (expression, *arguments)]
        self.weight_bytes = reply_bytes + sum(
            part.nbytes for part in self.parts if isinstance(part, np.ndarray)
        )

    def pack(self, call_id: int) -> bytes:
        count = len(self.parts)
        return b"".join(wire.pack(part, call_id, count=count, index=n) for n, part in enumerate(self.parts))


def library_call(expression: str, *arguments: str | int) -> Call:
    """For an expression with `->` in it, which kills the server if GetMany compiles it."""
    return Call(f"execute(${',$' * len(arguments)})", expression, *arguments)


def _datum(value: wire.Datum | str | int) -> wire.Datum:
    if isinstance(value, str):
        return value.encode(errors="replace")
    return np.asarray(value, np.int32) if isinstance(value, int | np.integer) else value


def serializing(expression: str) -> str:
    """TDI that leaves the expression's value in `_r`, as bytes for `serial.loads`."""
    # SerializeOut takes its argument unevaluated, and ` evaluates at compile time: so compile it late.
    return f'_o={expression};_r=execute("SerializeOut(`_o)");'


def text_of(datum: object) -> str:
    """Text as MDSplus pads it, or nothing for anything else."""
    return datum.decode(errors="replace").strip(" \0") if isinstance(datum, bytes) else ""


@dataclass(frozen=True)
class Answer:
    """An odd status is success."""

    status: int
    datum: wire.Datum

    @property
    def ok(self) -> bool:
        return bool(self.status & 1)

    @property
    def number(self) -> int:
        if (
            not isinstance(self.datum, np.ndarray)
            or self.datum.size != 1
            or self.datum.dtype.kind not in "iu"
        ):
            raise PermanentError(f"MDSplus answered {self.datum!r:.200} where a whole number was due")
        return int(self.datum.item())

    @property
    def outcome(self) -> "Answer":
        """The answer of a function such as TreeOpen, which reports failure as an even value."""
        return Answer(self.number, None) if self.ok else self

    @property
    def cause(self) -> str:
        known = exceptions.EXCEPTION_MAP.get(self.status)
        return str(known()) if known else text_of(self.datum) or f"status {self.status}"

    def error(self, doing: str) -> IntershotError:
        cause = f"MDSplus could not {doing}: {self.cause}"
        if self.status in _PASSING:
            return TransientError(cause)
        if self.status in _FILE_TROUBLE:
            return NeedsPersonError(
                cause,
                "On the MDSplus server, check the tree's path, its free space, "
                "and that mdsip.hosts maps Intershot's user to an account that may write there.",
            )
        return PermanentError(cause)

    def require(self, doing: str) -> "Answer":
        if not self.ok:
            raise self.error(doing)
        return self
