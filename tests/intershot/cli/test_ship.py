import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.demo import INTERSHOT
from tests.facilities import write_facility


@pytest.fixture
def ship(tmp_path, site_sshd):
    analyses = {"first": {"code": "ship", "setup": {"trees": ["RAW"], "folder": "/x"}}, "second": None}
    facility = write_facility(tmp_path, {"sites": {"far": {"ssh": site_sshd.login}}, "analyses": analyses})

    def run(*arguments, stderr=subprocess.PIPE):
        command = [*INTERSHOT, "ship", *map(str, arguments), "--facility", facility]
        environment = os.environ | {"TERM": "xterm"}
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment)

    return run


def test_a_shots_tree_files_go_there_and_come_back(ship, tmp_path):
    names = [f"raw_190001.{ending}" for ending in ("characteristics", "datafile", "tree")]
    for name in names:
        (tmp_path / name).write_text(name)
    sent = ship("far", "--shot", 190001, "--tree-path", tmp_path, "--to", tmp_path / "rec", "--json")
    assert json.loads(sent.stdout)["files"] == 3
    assert sent.stderr == ""
    assert "Files: 3" in ship("far", tmp_path / "rec", "--back", "--to", tmp_path / "back").stdout
    assert sorted(path.read_text() for path in (tmp_path / "back" / "rec").iterdir()) == names


def test_a_terminal_gets_a_progress_bar(ship, tmp_path):
    (tmp_path / "file").write_bytes(bytes(2_000_000))
    screen, terminal = pty.openpty()
    done = ship("far", tmp_path / "file", "--to", tmp_path / "rec", "--rate", 30, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            shown += chunk
    assert done.returncode == 0
    assert "/2.0 MB" in shown.decode()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["moon", ".", "--to", "/x"], "no site 'moon'; TEST has near, far"),
        (["far", "absent", "--to", "/x"], "No such file or directory: 'absent'"),
        (["far", "--to", "/x"], "give files, folders or --shot"),
    ],
)
def test_a_mistake_is_named(ship, arguments, cause):
    done = ship(*arguments)
    assert done.returncode
    assert cause in done.stderr
