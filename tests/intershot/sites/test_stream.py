import gzip
import io
import tarfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.errors import IntershotError, PermanentError, TransientError
from intershot.sites.job import PieceEnded
from intershot.sites.stream import Reader
from tests.intershot.sites.rigs import job_of, outcome, piece

JOB = job_of(piece("p", "", [["a"], ["b"]]))


def note(text):
    return f"#{text}".ljust(511).encode() + b"\n"


def files(members, kind=tarfile.REGTYPE, form=tarfile.GNU_FORMAT, beyond=b""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=form) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size, header.type, header.mtime = len(content), kind, 0.5
            archive.addfile(header, io.BytesIO(content))
    return note("files") + gzip.compress(buffer.getvalue() + beyond, mtime=0)


def whole(a, b, form=tarfile.GNU_FORMAT):
    first = note("started 0 100.5") + files({"pieces/p/a": a}, form=form) + note("alive")
    return first + files({"pieces/p/b": b, "logs/0": b"log \xff"}, form=form) + note("ended 0 102.N 7")


def read(stream, reader=None):
    return (reader or Reader(JOB, (), 10**6)).read(io.BytesIO(stream))


@given(st.binary(max_size=1100), st.binary(), st.sampled_from([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]))
def test_any_content_is_read_back(a, b, form):
    delivered, endings = outcome(read(whole(note("cancelled") + a, b, form)))
    assert delivered == {("p", "a"): note("cancelled") + a, ("p", "b"): b}
    assert endings == {"p": PieceEnded("p", 7, "log \ufffd", 1.5)}


class Trickle(io.RawIOBase):
    """What has arrived so far, a few bytes at a time. A real stream would wait where this one fails."""

    def __init__(self, arrived, step):
        self.arrived, self.step = io.BytesIO(arrived), step

    def readable(self):
        return True

    def readinto(self, buffer):
        count = self.arrived.readinto(memoryview(buffer)[: self.step])
        assert count, "it waits for more than it needs"
        return count


@given(st.binary(), st.integers(0, 100_000), st.integers(1, 2000))
def test_news_is_given_as_soon_as_it_has_arrived(start, zeros, step):
    content = start + bytes(zeros)
    stream = io.BufferedReader(Trickle(files({"pieces/p/a": content}) + note("alive"), step))
    news = Reader(JOB, (), 10**6).read(stream)
    assert (next(news).content, next(news)) == (content, None)


def test_a_stream_cut_anywhere_gives_only_whole_files_and_a_new_one_gives_the_rest():
    stream = whole(b"a" * 700, b"b" * 700)
    for length in range(len(stream)):
        reader, news = Reader(JOB, (), 10**6), []
        with suppress(TransientError):
            for item in read(stream[:length], reader):
                news.append(item)
        assert reader.unended
        delivered, endings = outcome([*news, *read(stream, reader)])
        assert delivered == {("p", "a"): b"a" * 700, ("p", "b"): b"b" * 700}
        assert endings["p"].exit_status == 7


@given(st.integers(0, 3000), st.binary(min_size=1, max_size=20))
def test_damage_raises_only_our_errors(position, junk):
    stream = bytearray(whole(b"a", b"b"))
    stream[position : position + len(junk)] = junk
    with suppress(IntershotError):
        assert outcome(read(bytes(stream)))[0].keys() <= {("p", "a"), ("p", "b")}


@pytest.mark.parametrize(
    "stream",
    [
        files({"../../etc/passwd": b"x"}),
        files({"pieces/p/unasked": b"x"}),
        files({"pieces/p/a": b""}, tarfile.SYMTYPE),
        files({"pieces/p/a": b""}, tarfile.LNKTYPE),
        files({"x" * 100_000: b""}),
        files({"pieces/p/a": b""}, beyond=bytes(10**7)),
    ],
    ids=["outside", "unasked", "symlink", "link", "long name", "endless"],
)
def test_anything_but_a_named_file_is_refused(stream):
    with pytest.raises(PermanentError):
        list(read(stream))


def test_a_file_over_the_limit_is_refused_before_it_is_read():
    header = tarfile.TarInfo("pieces/p/a")
    header.size = 10**15
    with pytest.raises(PermanentError, match="max_output_mb"):
        list(read(note("files") + gzip.compress(header.tobuf(tarfile.GNU_FORMAT))))
