"""Has the server put a pulse on its disk. MDSplus leaves that to the kernel, which can take half a minute."""

from connectors.errors import NeedsPersonError
from connectors.mdsplus.calls import library_call
from connectors.mdsplus.connection import Connection

# The characteristics point into the datafile, so they go last.
_FLUSH = (
    "_f=TreeFileName($1,$2);_f=extract(0,len(_f)-4,_f);_s=0;"
    + "".join(
        f'_d=MdsShr->open(ref(_f//"{extension}"),val(0));'
        "if(_d>=0){_s+=MdsShr->fsync(val(_d));MdsShr->close(val(_d));};"
        for extension in ("tree", "datafile", "characteristics")
    )
    + "_s"
)


def flush(connection: Connection, tree: str, pulse: int) -> None:
    """Only a server on Unix can, and only if its path for the tree does not name another host."""
    [answer] = connection.run([library_call(_FLUSH, tree, pulse)])
    if answer.ok and answer.number:
        raise NeedsPersonError(
            f"MDSplus at {connection.address} could not put {tree} pulse {pulse} on its disk",
            "Check that disk, and its free space.",
        )
