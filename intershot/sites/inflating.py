"""Takes notes and gzipped archives in turn from one stream.

`gzip` and the stream mode of `tarfile` would read beyond an archive's end, and would wait in order to.
"""

import zlib
from io import BufferedIOBase

from connectors.errors import PermanentError, TransientError

_NOTE_BYTES = 512
_CHUNK_BYTES = 64 << 10
_HEADER_BYTES = 16 << 10
_PADDING_BYTES = 1 << 20
_GZIP = 16 + zlib.MAX_WBITS
_CUT_OFF = "The job's output was cut off"


class Incoming:
    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self.unread = b""

    def note(self) -> bytes:
        """Empty at the stream's end."""
        block, self.unread = self.unread[:_NOTE_BYTES], self.unread[_NOTE_BYTES:]
        block += self._stream.read(_NOTE_BYTES - len(block))
        if 0 < len(block) < _NOTE_BYTES:
            raise TransientError(_CUT_OFF)
        return block

    def chunk(self) -> bytes:
        """What has arrived. Whoever does not use it all puts the rest back in `unread`."""
        if not (chunk := self.unread or self._stream.read1(_CHUNK_BYTES)):
            raise TransientError(_CUT_OFF)
        return chunk


class Archive:
    """The next archive, inflated, as a file that only goes forward."""

    def __init__(self, incoming: Incoming) -> None:
        self._incoming = incoming
        self._inflater = zlib.decompressobj(_GZIP)
        self._position = 0

    def take(self, count: int) -> bytes:
        if len(data := self._up_to(count)) < count:
            raise TransientError(_CUT_OFF)
        return data

    def read(self, count: int) -> bytes:
        if not 0 <= count <= _HEADER_BYTES:
            raise PermanentError("The site sent a tar header of an impossible size")
        return self.take(count)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        self.read(position - self._position)

    def finish(self) -> None:
        """Pass over the zeros with which tar fills its last record."""
        self._up_to(_PADDING_BYTES)
        if not self._inflater.eof:
            raise PermanentError("The site sent an archive that goes on after its end")

    def _up_to(self, count: int) -> bytes:
        inflater, parts, end = self._inflater, [], self._position + count
        while self._position < end and not inflater.eof:
            parts.append(inflater.decompress(self._incoming.chunk(), end - self._position))
            self._incoming.unread = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            self._position += len(parts[-1])
        return b"".join(parts)
