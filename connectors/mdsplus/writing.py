"""The calls that store a value in a node and read it back."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from connectors.errors import PermanentError, TransientError
from connectors.mdsplus import records, serial
from connectors.mdsplus.calls import Answer, Call, serializing
from connectors.mdsplus.names import full_path
from connectors.signals import Link, Value

# Nodes compress on put by default, which takes longer than all the rest of a write. So that flag is cleared.
_PUT = 'TreeSetNciItm(getnci($1,"NID_NUMBER"),2,1024);TreePutRecord($1,`SerializeIn($2))'
_LINKS_TO = 'getnci(getnci($,"RECORD"),"NID_NUMBER")==getnci($,"NID_NUMBER")'


class Writes:
    """Values for one pulse. Anything that MDSplus could not hold is refused before a byte is sent."""

    def __init__(self, nodes: Mapping[str, Value]) -> None:
        self._paths: dict[str, str] = {}
        self._links: dict[str, str] = {}
        self._records: dict[str, NDArray[np.uint8]] = {}
        self._read_backs: dict[str, str] = {}
        for name, value in nodes.items():
            path = full_path(name)
            # MDSplus finds a node by either separator.
            if (twin := self._paths.setdefault(path.replace(":", "."), name)) != name:
                raise PermanentError(f"{twin} and {name} are the same node")
            if isinstance(value, Link):
                self._links[path] = full_path(value.path)
            else:
                record = records.record_of(name, value)
                self._records[path] = serial.dumps(record)
                self._read_backs[path] = f"_v=execute($);{serializing(_as_read(record, '_v'))}_r"

    def puts(self) -> list[Call]:
        return [
            *(Call(_PUT, path, record) for path, record in self._records.items()),
            *(Call("TreePut($,$)", path, target) for path, target in self._links.items()),
        ]

    def read_backs(self) -> list[Call]:
        return [
            *(
                Call(self._read_backs[path], path, reply_bytes=record.nbytes)
                for path, record in self._records.items()
            ),
            *(Call(_LINKS_TO, path, target) for path, target in self._links.items()),
        ]

    def check_puts(self, answers: Sequence[Answer], where: str) -> None:
        outcomes = zip([*self._records, *self._links], (answer.outcome for answer in answers), strict=True)
        if failed := [(path, outcome) for path, outcome in outcomes if not outcome.ok]:
            others = f" and {len(failed) - 1} more nodes" if failed[1:] else ""
            raise failed[0][1].error(f"write {failed[0][0]}{others} of {where}")

    def differing(self, answers: Sequence[Answer]) -> list[str]:
        """The nodes whose answer to `read_backs` is not what we have for them."""
        paths = [*self._records, *self._links]
        return [path for path, answer in zip(paths, answers, strict=True) if not self._matches(path, answer)]

    def verify(self, answers: Sequence[Answer], where: str) -> None:
        """Check the answers to `puts` followed by `read_backs`."""
        self.check_puts(answers[: len(answers) // 2], where)
        for path in self.differing(answers[len(answers) // 2 :]):
            if path in self._links:
                raise PermanentError(f"{path} of {where} refers to {self._links[path]}, which is no node")
            raise TransientError(f"{path} of {where} did not read back as it was written")

    def _matches(self, path: str, answer: Answer) -> bool:
        if not answer.ok or not isinstance(answer.datum, np.ndarray):
            return False
        if path in self._links:
            return bool(answer.number)
        # Serialized again, because the server leaves garbage in fields that it does not use.
        return np.array_equal(serial.dumps(serial.loads(answer.datum)), self._records[path])


def _as_read(record: serial.Item, source: str) -> str:
    """TDI that builds this record again from what a reader sees. The stored one may have been compressed."""
    if not isinstance(record, serial.Record):
        return f"data({source})"
    if record.dtype == serial.WITH_UNITS:
        return f"make_with_units(data({source}),units_of({source}))"
    value, _, *axes = record.parts
    rebuilt = [_as_read(axis, f"dim_of({source},{n})") for n, axis in enumerate(axes)]
    return f"make_signal({_as_read(value, source)},*,{','.join(rebuilt)})"
