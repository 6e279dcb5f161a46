"""The commands that need no running facility, called as a user calls them."""

import json
import subprocess
from datetime import datetime

import pytest

from connectors.errors import PermanentError
from connectors.mdsplus.connection import Connection
from intershot.cli.setup import end_of_day
from intershot.facility.load import load_facility
from intershot.local.ports import free_port
from intershot.simulator.mdsplus.server import LocalMdsplus
from tests.demo import INTERSHOT


def intershot(folder, *arguments):
    return subprocess.run([*INTERSHOT, *map(str, arguments)], cwd=folder, capture_output=True, text=True)


def test_init_makes_a_facility_file_and_its_trees_and_changes_neither_again(tmp_path):
    with LocalMdsplus(tmp_path / "mdsplus", free_port(), free_port()) as server:
        made = intershot(
            tmp_path, "init", "--name", 'C-"Mod"', "--tree", "cmod", "--mdsplus", server.address, "--json"
        )
        assert json.loads(made.stdout)["trees"] == ["S_EFIT01", "S_INTERSHOT"]
        text = (tmp_path / "facility.toml").read_text()
        assert "S_EFIT01, S_INTERSHOT" in intershot(tmp_path, "init").stdout
        with Connection(server.address) as mdsplus:
            assert mdsplus.exists("S_EFIT01", -1)
            assert not mdsplus.exists("EFIT01", -1)
    assert (tmp_path / "facility.toml").read_text() == text
    assert load_facility(tmp_path / "facility.toml").name == 'C-"Mod"'


def test_init_says_what_to_edit_in_place_of_ignoring_it(tmp_path):
    intershot(tmp_path, "init")
    assert "Put your MDSplus server in place of" in intershot(tmp_path, "init").stderr
    assert "are for a new file" in intershot(tmp_path, "init", "--mdsplus", "127.0.0.1:1").stderr


def test_the_doctor_reports_every_fault_at_once_with_a_remedy(tmp_path):
    intershot(tmp_path, "init")
    path = tmp_path / "facility.toml"
    text = path.read_text().replace("mdsplus.example.org:8000", "127.0.0.1:1")
    text = text.replace('"cluster.example.org"', '"127.0.0.1"\nport = 1')
    path.write_text(f"{text}\n[database]\nport = 1\n[airflow]\nport = 1\n")
    done = intershot(tmp_path, "doctor", "--json")
    faults = {
        each["subject"]: each["remedy"] for each in json.loads(done.stdout)["findings"] if not each["ok"]
    }
    assert done.returncode == 1
    assert {"database", "airflow", "mdsplus main", "site cluster: login"} <= faults.keys()
    assert all(faults.values())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["status"], "facility.toml cannot be read"),
        (["run", "12x"], "'12x' is neither a shot number"),
        (["inspect", "absent"], "absent"),
        (["init", "--tree", "a very long name"], "mdsplus.tree"),
        (["init", "--facility", "/dev/null/facility.toml"], "/dev/null"),
        (["doctor", "--until", "2020-01-01"], "has passed"),
        (["probe", "--facility", "other.toml", "mdsplus"], "options go after `mdsplus`"),
        (["demo", "--exit"], "--exit needs --shots"),
        (["demo", "--replay", ".", "--tables", "."], "k-file"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(tmp_path, arguments, words):
    done = intershot(tmp_path, *arguments)
    assert (done.returncode != 0, done.stdout, list(tmp_path.iterdir())) == (True, "", [])
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_inspect_prints_a_gfile(data):
    folder = data / "efit" / "diiid_186610_magnetics"
    values = json.loads(intershot(folder, "inspect", "g186610.02400", "--json").stdout)["values"]
    assert 1.7 < values["rmaxis"] < 1.8
    assert "65 × 65 values" in intershot(folder, "inspect", "g186610.02400").stdout


@pytest.mark.parametrize(
    ("text", "end"),
    [
        (None, "2027-03-01T21:00"),
        ("17:30", "2027-03-01T17:30"),
        ("6:00", "2027-03-02T06:00"),
        ("2027-03-05", "2027-03-06T00:00"),
        ("2027-03-05 18:00", "2027-03-05T18:00"),
    ],
)
def test_the_end_of_a_run_day_is_read_as_typed(text, end):
    now = datetime.fromisoformat("2027-03-01T09:00").astimezone()
    assert end_of_day(text, now) == datetime.fromisoformat(end).astimezone()


def test_a_time_that_cannot_be_read_is_refused():
    with pytest.raises(PermanentError, match="such as 17:30"):
        end_of_day("03/01/2027", datetime.now().astimezone())
