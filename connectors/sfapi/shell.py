"""A shell on one of NERSC's login nodes, through the API's `utilities/command`."""

import re
import shlex
import time
from base64 import b64decode, b64encode

from connectors.errors import PermanentError, TransientError
from connectors.sfapi.session import Session
from connectors.shell import Completed

_MAX_COMMAND_BYTES = 120_000  # Linux takes 128 KiB in one argument.
_FASTEST_POLL_S = 0.1
_SLOWEST_POLL_S = 2

# The API reports many failures as an empty success, and a login may print a banner. Only what stands between
# our own marks, with its exit status, is an answer.
_FRAME = """
echo; echo intershot-begin; echo intershot-begin >&2
exec 3>&1
status=$({{ {{ echo {stdin} | base64 -d | sh -c {script} 3>&- 4>&-; echo $? >&4; }} | base64 >&3; }} 4>&1)
echo intershot-end $status
"""
_ANSWER = re.compile(r"^intershot-begin\s([A-Za-z0-9+/=\s]*)^intershot-end (\d+)\s*$", re.M)


class ApiShell:
    def __init__(self, session: Session, limit_s: float) -> None:
        self._session = session
        self._limit_s = limit_s

    def run(self, script: str, stdin: bytes = b"") -> Completed:
        """Run `script`, which must be safe to repeat: after a 504 or a time-out it is posted again."""
        frame = _FRAME.format(stdin=b64encode(stdin).decode(), script=shlex.quote(script))
        # This means the same however the API splits or quotes a command.
        command = f'bash -c "echo {b64encode(frame.encode()).decode()} | base64 -d | sh"'
        if len(command) > _MAX_COMMAND_BYTES:
            raise PermanentError(f"A command for NERSC's API may have {_MAX_COMMAND_BYTES:,} bytes at most")
        task = self._session.call(lambda machine: machine.run_task(command))

        def refresh(machine: object) -> None:
            task.compute = machine  # The session may have logged in anew.
            task.update()

        began = time.monotonic()
        while task.status not in ("COMPLETED", "FAILED", "CANCELLED"):
            waited_s = time.monotonic() - began
            if waited_s > self._limit_s:
                raise self._no_answer(f"no result came in {self._limit_s:g} s")
            time.sleep(min(max(_FASTEST_POLL_S, waited_s / 5), _SLOWEST_POLL_S))
            self._session.call(refresh)
        output, errors = (task.result.output or "", task.result.error or "") if task.result else ("", "")
        if not (answer := _ANSWER.search(output)):
            raise self._no_answer(errors.strip()[-300:] or "its result was empty")
        return Completed(int(answer[2]), b64decode(answer[1]), errors.split("intershot-begin", 1)[-1].strip())

    def _no_answer(self, cause: str) -> TransientError:
        return TransientError(self._session.outage() or f"A command through NERSC's API failed: {cause}")
