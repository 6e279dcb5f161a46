"""Each file in deploy/ before its own validator. Nothing here starts a unit or a container."""

import json
import os
import subprocess
import sysconfig

from intershot.local.parts import chosen_parts
from tests import needs
from tests.deploy.servers import DEPLOY, program
from tests.facilities import make_facility


def verify(folder, spoil=lambda text: text):
    """What systemd says of the units, as if Intershot were installed where this one is."""
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/intershot/bin", sysconfig.get_path("scripts"))
        (folder / unit.name).write_text(spoil(text))
    command = [needs.program("systemd-analyze"), "verify", "--man=no", *folder.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True)
    # It only warns of a key that it does not know, and also speaks of this machine's own units.
    return done.returncode, [line for line in done.stderr.splitlines() if "intershot" in line]


def test_systemd_accepts_the_units(tmp_path):
    assert verify(tmp_path) == (0, [])


def test_systemd_would_tell_of_a_misspelt_key(tmp_path):
    assert "Restrat" in verify(tmp_path, lambda text: text.replace("Restart=", "Restrat="))[1][0]


def test_compose_accepts_its_file_which_runs_every_part_once(tmp_path):
    done = subprocess.run(
        [program("docker-compose"), "--file", DEPLOY / "compose" / "compose.yaml", "config", "--format=json"],
        env=os.environ | {"WEB_URL": "https://localhost:1", "AIRFLOW_URL": "https://localhost:2"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    secret = {"file": "secret"}
    facility = make_facility(
        tmp_path,
        {"database": {"host": "127.0.0.1", "password": secret}},
        {"airflow": {"redis": {"url": "redis://127.0.0.1", "password": secret}}},
    )
    ours = [service for service in json.loads(done.stdout)["services"].values() if "build" in service]
    parts = [part for service in ours for part in chosen_parts(facility, service["command"][1:])]
    assert sorted(parts) == sorted(chosen_parts(facility, []))
    assert (DEPLOY.parent / ours[0]["build"]["dockerfile"]).exists()
