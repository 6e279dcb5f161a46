import os
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from connectors.route import Route
from connectors.ssh.bulk.checksum import cksum
from connectors.ssh.bulk.files import local_files
from connectors.ssh.bulk.stream import Stream
from connectors.ssh.bulk.streams import Streams
from connectors.ssh.login import Login
from intershot.local.ports import free_port
from intershot.local.sshd import LocalSshd
from intershot.simulator.wan.profiles import symmetric
from tests.wan import emulated, far_sshd

MB = 1 << 20
AWKWARD = [
    "-rf",
    "it's a $(file) `x` *",
    'quote"\\back',
    "tab\there",
    "día ✓",
    os.fsdecode(b"\xff"),
    "x" * 255,
]


class StopError(Exception):
    pass


@pytest.fixture
def streams(site_sshd):
    with Streams(Login(**site_sshd.login)) as made:
        yield made


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture(params=["send", "fetch"])
def move(request, source):
    """Moves the folder `data` into the folder `to here`, and gives what was moved."""

    def moving(streams, **options):
        there = source.parent / "to here"
        if request.param == "send":
            return streams.send(local_files([source]), str(there), **options)
        return streams.fetch(str(source.parent), ["data"], there, **options)

    return moving


def facts(folder):
    return {
        path.relative_to(folder): (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_mode)
        for path in folder.rglob("*")
        if path.is_file()
    }


def assert_arrived(source):
    assert [path.name for path in (source.parent / "to here").iterdir()] == ["data"]
    assert facts(source.parent / "to here" / "data") == facts(source)


def once_past(share, act):
    done = []

    def tell(progress):
        if progress.done_bytes > share * progress.total_bytes and not done:
            done.append(act())

    return tell


def stop():
    raise StopError


@given(st.binary(max_size=300), st.sampled_from([1, 1, 300]))
def test_our_checksum_is_cksums(data, repeats):
    printed = subprocess.run(["cksum"], input=data * repeats, capture_output=True).stdout
    assert cksum(data * repeats) == printed.decode().strip()


def test_files_of_any_size_and_name_arrive_with_their_times_and_modes(streams, source, move):
    for size in (0, 1, 511, 512, MB, MB + 1, 5 * MB + 7):
        (source / str(size)).write_bytes(os.urandom(size))
    for name in AWKWARD:
        (source / name).mkdir()
        (source / name / name).write_bytes(os.urandom(10))
        (source / name / f"large {name[:20]}").write_bytes(os.urandom(MB + 5))
    (source / "many").mkdir()
    for number in range(600):
        (source / "many" / str(number)).write_text(str(number))
    (source / "1").chmod(0o751)
    (source / "link").symlink_to("511")
    moved = move(streams)
    assert_arrived(source)
    assert (moved.files, moved.skipped_bytes) == (622, 0)


def test_only_what_has_changed_is_moved_again(streams, source, move):
    (source / "same").write_bytes(os.urandom(20 * MB))
    (source / "edited").write_text("old")
    move(streams)
    (source / "edited").write_text("new")
    assert move(streams).skipped_bytes == 20 * MB
    assert_arrived(source)


def test_only_a_name_that_starts_as_an_unfinished_one_does_is_left_out(streams, source, move):
    (source / ".intershot-parcel").mkdir()
    for name in ("notes.intershot-1", ".intershot-part", ".intershot-parcel/file"):
        (source / name).write_text("text")
    move(streams)
    assert [path.name for path in (source.parent / "to here" / "data").iterdir()] == ["notes.intershot-1"]


def test_a_stopped_transfer_leaves_no_half_file_and_resumes_with_what_is_sound(site_sshd, source, move):
    (source / "big").write_bytes(os.urandom(24 * MB))
    login = Login(**site_sshd.login)
    with Streams(login, Route(rate_mbps=100)) as first, pytest.raises(StopError):
        move(first, tell=once_past(0.7, stop))
    [part] = (source.parent / "to here").iterdir()
    assert part.name.startswith(".intershot-")
    with part.open("r+b") as file:
        file.write(b"rot")
    with Streams(Login(**site_sshd.login, max_streams=1)) as second:
        move(second)
        assert sum(stream.delivered_bytes for stream in second._out.idle + second._back.idle) < 16 * MB
    assert_arrived(source)


def test_a_file_that_changes_meanwhile_never_arrives_torn(site_sshd, source, move):
    (source / "big").write_bytes(os.urandom(4 * MB))
    with Streams(Login(**site_sshd.login), Route(rate_mbps=30)) as slow:
        with pytest.raises(TransientError, match=r"big changed|big arrived damaged"):
            move(slow, tell=once_past(0.1, lambda: (source / "big").write_bytes(os.urandom(4 * MB))))
        assert not (source.parent / "to here" / "data" / "big").exists()
        move(slow)
    assert_arrived(source)


@pytest.mark.parametrize("size", [100, 2 * MB])
@pytest.mark.parametrize("times", [1, 1000])
def test_damage_is_repaired_or_else_reported(streams, source, move, monkeypatch, size, times):
    (source / "file").write_bytes(b"good" * (size // 4))
    send, read, left = Stream.send, Stream.read, [times]

    def damaged(data):
        left[0] -= b"goodgood" in data
        return data.replace(b"goodgood", b"goodevil", 1) if left[0] >= 0 else data

    monkeypatch.setattr(
        Stream, "send", lambda self, line, data=b"", *more: send(self, line, damaged(data), *more)
    )
    monkeypatch.setattr(Stream, "read", lambda self, count: damaged(read(self, count)))
    if times == 1:
        move(streams)
        assert_arrived(source)
    else:
        with pytest.raises(TransientError, match="damaged"):
            move(streams)
        assert not (source.parent / "to here" / "data" / "file").exists()


def test_memory_does_not_grow_with_the_file(site_sshd, source, move):
    with (source / "big").open("wb") as file:
        file.truncate(120 * MB)
    with Streams(Login(**site_sshd.login, max_streams=2)) as two:
        tracemalloc.start()
        try:
            move(two)
            assert tracemalloc.get_traced_memory()[1] < 40 * MB
        finally:
            tracemalloc.stop()
    shutil.rmtree(source.parent / "to here")


def test_a_deadline_spreads_the_transfer_over_its_time(streams, source, move):
    (source / "big").write_bytes(os.urandom(3 * MB))
    assert move(streams, deadline_s=1.5).seconds > 1.3
    assert_arrived(source)


def test_a_cut_is_ridden_out_and_a_long_one_is_an_error(tmp_path, source, move):
    (source / "big").write_bytes(os.urandom(8 * MB))
    with emulated(symmetric(10, 50)) as wan, far_sshd(wan, tmp_path / "site") as sshd:
        cut, ticks = wan.cut(), []

        def cut_for_a_while(progress):
            if progress.done_bytes > MB or ticks:
                ticks.append(progress.streams)
                if len(ticks) == 1:
                    cut.__enter__()
                elif ticks.count(0) == 3 and not progress.streams:
                    cut.__exit__(None, None, None)

        with Streams(Login(**sshd.login, timeout_s=6)) as streams:
            move(streams, tell=cut_for_a_while)
        assert 0 in ticks
        assert_arrived(source)

        (source / "big").touch()
        hole = wan.black_hole()
        with Streams(Login(**sshd.login, timeout_s=2)) as streams, pytest.raises(TransientError):
            move(streams, tell=once_past(0.1, hole.__enter__))
        hole.__exit__(None, None, None)


def test_a_site_that_refuses_more_logins_gets_fewer_streams(tmp_path, source, move):
    (source / "big").write_bytes(os.urandom(12 * MB))
    with LocalSshd(tmp_path / "site", free_port()) as sshd, Streams(Login(**sshd.login)) as streams:
        streams.send({}, str(tmp_path))
        streams.fetch(str(tmp_path), [], tmp_path)
        Path(sshd.login["key"] + ".pub").write_text("")
        assert move(streams).streams == 1
    assert_arrived(source)


def test_faults_name_their_causes(streams, source, tmp_path):
    (source / "file").write_text("text")
    with pytest.raises(NeedsPersonError, match="Not a directory"):
        streams.send(local_files([source]), f"{source}/file/below")
    with pytest.raises(PermanentError, match="absolute path"):
        streams.send(local_files([source]), "~/data")
    with pytest.raises(PermanentError, match="no file absent in"):
        streams.fetch(str(source), ["file", "absent"], tmp_path / "back")
    with pytest.raises(PermanentError, match="cannot name a file"):
        streams.fetch(str(source), ["../data"], tmp_path / "back")
    with pytest.raises(PermanentError, match="No such file"):
        local_files([source / "absent"])
    (source / "data").write_text("text")
    (tmp_path / "file").write_text("other")
    with pytest.raises(PermanentError, match="both arrive as file"):
        local_files([source / "file", tmp_path / "file"])


@pytest.mark.parametrize("trouble", ["line\nbreak", "loop"])
def test_what_cannot_be_moved_is_refused_not_left_out(streams, source, move, trouble):
    (source / "loop").symlink_to(".") if trouble == "loop" else (source / trouble).touch()
    with pytest.raises(PermanentError, match=r"break|loop"):
        move(streams)
