import numpy as np
import pytest

from codes.efit.engine.cache import MOST_FILES, cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/intershot/green"


def fetch(key, value):
    return cached(key, lambda: {"table": np.full(100, value)})["table"][0]


def test_tables_are_computed_once_for_each_key(folder):
    assert [fetch(b"a", 1), fetch(b"a", 2), fetch(b"b", 3)] == [1, 1, 3]
    assert len(list(folder.iterdir())) == 2


def test_a_file_damaged_anywhere_is_never_believed(folder):
    fetch(b"a", 1)
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            assert (cached(b"a", lambda: {"table": np.ones(100)})["table"] == np.ones(100)).all()


def test_a_cache_that_cannot_be_written_is_done_without(folder, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert [fetch(b"a", 1), fetch(b"a", 2)] == [1, 2]


def test_a_relative_cache_home_is_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "here")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    fetch(b"a", 1)
    assert [path.parent for path in tmp_path.rglob("*.npz")] == [tmp_path / "home/.cache/intershot/green"]


def test_the_cache_does_not_grow_without_end(folder):
    for number in range(MOST_FILES + 3):
        fetch(bytes(number), number)
    assert len(list(folder.iterdir())) == MOST_FILES
