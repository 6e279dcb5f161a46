import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.demo import INTERSHOT

SOURCE = Path(__file__).parents[4]
BREACHES = ("lost", "duplicated", "corrupted", "leaked")

# Each edit breaks one part of the promise.
SABOTAGE = {
    # Shot 10001's results are never written.
    "intershot/stages/write_back.py": (
        "        _win(hold)\n",
        "        assert hold.run.shot_id != 10001\n        _win(hold)\n",
    ),
    # Every engine is started twice.
    "codes/efit/pieces.py": ("<answers\\n", "<answers; {shlex.join(engine.command)} 33 </dev/null || :\\n"),
    # Someone else's pulse is taken over.
    "connectors/mdsplus/results.py": ("    if found.filled:\n", "    if False:\n"),
    # Run folders stay on the site.
    "intershot/stages/release.py": ("    site.remove(attempt.job_name)\n", ""),
}


def drill(*options, **how):
    done = subprocess.run([*INTERSHOT, "drill", "--json", *options], stdout=subprocess.PIPE, **how)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.timeout(600)
def test_a_short_drill_harms_nothing():
    kinds = ("kill_task_in_write_back", "kill_mdsplus_in_mid_write", "cut_transfer", "kill_postgres", "abort")
    status, report = drill("--shots=5", "--seed=1", *(f"--fault={kind}" for kind in kinds))
    assert report["findings"] == []
    assert (status, report["shots"], report["succeeded"]) == (0, 5, 10)
    assert report["faults"] == len(report["recovery_s"]) >= 4


@pytest.mark.timeout(600)
def test_the_audit_catches_a_product_that_was_broken_on_purpose(tmp_path):
    for package in ("dags", "webapp", "intershot", "codes", "connectors"):
        shutil.copytree(SOURCE / package, tmp_path / package)
    for name, (sound, broken) in SABOTAGE.items():
        text = (tmp_path / name).read_text()
        assert text.count(sound) == 1, name
        (tmp_path / name).write_text(text.replace(sound, broken))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    status, report = drill("--shots=2", "--fault=events_lost", cwd=tmp_path, env=environment)
    assert status == 1
    assert all(report[breach] for breach in BREACHES), report["findings"]
