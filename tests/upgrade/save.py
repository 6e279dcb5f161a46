"""`make fixtures`: saves a small real ledger and its facility file, for later releases to open."""

import json
import re
import shutil
import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from intershot.facility.load import load_facility
from intershot.local.postgres import embedded_postgres, postgres_programs

RELEASES = Path(__file__).parent / "releases"
HOME = "/var/lib/intershot"
"""What stands for the demo's folder in the saved files."""
FACTS = ("shot", "analysis", "number", "state", "tree", "pulse", "engine", "settings_version", "turnaround_s")


def intershot(*arguments):
    return subprocess.check_output([sys.executable, "-m", "intershot", *arguments], text=True)


def facts(status):
    return [{fact: run[fact] for fact in FACTS} for run in status["runs"]]


def save(home, folder):
    intershot("demo", "--home", home, "--port=0", "--shots=2", "--cycle=5", "--exit")
    file, dump = home / "facility.toml", home / "ledger.dump"
    with embedded_postgres(load_facility(file)):
        intershot("pause", "transp", "--facility", file)
        intershot("pin", "10001", "--facility", file)
        status = json.loads(intershot("status", "--json", "--facility", file))
        intershot("backup", dump, "--facility", file)
    restore = [
        postgres_programs(home / "postgres") / "pg_restore",
        "--no-owner",
        "--no-privileges",
        "--file=-",
    ]
    sql = subprocess.check_output([*restore, dump], text=True)
    # Other versions of psql and of the server do not know all of these lines.
    sql = re.sub(r"^(--.*|\\(un)?restrict .*|SET transaction_timeout.*)\n+", "", sql, flags=re.MULTILINE)

    def neutral(text):
        text = text.replace(f'"{socket.gethostname()} ', '"host ')
        return text.replace(str(home), HOME).replace(sys.prefix, "/opt/intershot")

    shutil.rmtree(folder, ignore_errors=True)
    (folder / "machine").mkdir(parents=True)
    (folder / "ledger.sql").write_text(neutral(sql))
    (folder / "facility.toml").write_text(neutral(file.read_text()))
    (folder / "runs.json").write_text(json.dumps(facts(status), indent=1) + "\n")
    shutil.copy(home / "machine" / "efit_snap.dat", folder / "machine")
    shutil.copy(Path(__file__).parents[2] / "deploy" / "diii-d.toml", folder)


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        save(Path(home).resolve(), RELEASES / version("intershot"))
