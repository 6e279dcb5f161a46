"""What each release saved must still open. `make fixtures` adds the present release."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
import tomli_w

from intershot.facility.load import load_facility
from intershot.local.ports import free_port
from tests import needs
from tests.deploy.parts import Machine, intershot
from tests.deploy.servers import OwnDatabase
from tests.upgrade.save import HOME, RELEASES, facts

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)


@each_release
def test_its_example_facility_file_still_loads(release):
    assert load_facility(release / "diii-d.toml").analyses


@each_release
def test_its_ledger_is_migrated_at_the_start_and_keeps_its_runs(release, db, tmp_path):
    database = OwnDatabase(tmp_path)
    login = [f"--{key}={database.table[key]}" for key in ("host", "port", "user")]
    subprocess.run(
        [
            needs.program("psql"),
            *login,
            "--set=ON_ERROR_STOP=1",
            "--file",
            release / "ledger.sql",
            database.name,
        ],
        env=os.environ | {"PGPASSWORD": database.password},
        check=True,
    )
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    file = tmp_path / "facility.toml"
    tables = tomllib.loads(file.read_text().replace(HOME, str(tmp_path)))
    file.write_text(tomli_w.dumps(tables | {"database": database.table, "web": {"port": free_port()}}))

    with Machine(file, "upgraded", "web") as machine:
        machine.wait_until_ready()
        assert facts(intershot(file, "status")) == json.loads((release / "runs.json").read_text())
