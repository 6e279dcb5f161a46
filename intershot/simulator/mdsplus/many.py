"""GetMany and PutMany, with the real server's faults."""

from typing import TYPE_CHECKING, Any

import numpy as np

from connectors.mdsplus import serial
from intershot.simulator.mdsplus.failures import Crash, Failure
from intershot.simulator.mdsplus.values import array, data

if TYPE_CHECKING:
    from intershot.simulator.mdsplus.interpreter import Interpreter


def get_many(interpreter: "Interpreter", request: Any) -> Any:
    # GetManyExecute is a TDI function, so a batch has variables of its own.
    outer, interpreter.variables = interpreter.variables, {}
    try:
        results = {item[b"name"]: _get(interpreter, item) for item in _items(request)}
    finally:
        interpreter.variables = outer
    reply = serial.dumps(results)
    for result in results.values():
        if isinstance(value := result.get(b"value"), np.ndarray) and value.ndim > 1:
            # An array of several dimensions comes with garbage in a field that mdsthin takes for its offset.
            head = serial.dumps(value)[:20].tobytes()
            reply = np.frombuffer(reply.tobytes().replace(head, head[:16] + b"\xef\xbe\xad\x5e"), np.uint8)
    return reply.view(np.int8)


def put_many(interpreter: "Interpreter", request: Any) -> Any:
    return serial.dumps({item[b"node"]: _put(interpreter, item) for item in _items(request)}).view(np.int8)


def _items(request: Any) -> Any:
    return serial.loads(array(request))


def _get(interpreter: "Interpreter", item: dict[bytes, Any]) -> dict[bytes, Any]:
    try:
        value = data(interpreter.execute(item[b"exp"], *item.get(b"args") or []))
    except Failure as failure:
        return {b"error": str(failure).encode()}
    if value is None:
        raise Crash
    return {b"value": value}


def _put(interpreter: "Interpreter", item: dict[bytes, Any]) -> bytes:
    try:
        record = interpreter.compile(item[b"exp"], *item.get(b"args") or [])
    except Failure as failure:
        raise Crash from failure
    try:
        interpreter.context.put(interpreter.context.node(item[b"node"]), record)
    except Failure as failure:
        return str(failure).encode()
    return b"Success"
