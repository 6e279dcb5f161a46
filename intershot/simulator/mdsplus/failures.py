"""The stand-in's failures, under MDSplus's own statuses."""

from mdsthin import exceptions


def status(name: str) -> int:
    return int(getattr(exceptions, name).status)


class Failure(Exception):
    """Ends an expression with an even status, such as that of `TreeNNF`."""

    def __init__(self, name: str) -> None:
        super().__init__(str(getattr(exceptions, name)()))
        self.status = status(name)


class Crash(Exception):
    """What kills a real server's process. The client sees its connection close."""
