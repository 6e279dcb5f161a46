"""The demo with its sites behind an emulated path."""

import json
import subprocess

import httpx
import pytest

from intershot.simulator.wan.profiles import PROFILES
from tests.demo import INTERSHOT, running_demo
from tests.wan import emulated

pytestmark = pytest.mark.timeout(600)


def test_a_shot_is_analysed_and_the_path_probed(tmp_path):
    emulated(PROFILES["diiid-nersc"])
    with running_demo(tmp_path, "--wan", "diiid-nersc", "--shots", 1) as demo:
        assert demo.ended(demo.tokamak.first_shot)["state"] == "succeeded"
        page = httpx.get(demo.ready["dashboard"], trust_env=False, follow_redirects=True, timeout=60)
        assert page.is_success

        inside = ["nsenter", f"--net={demo.ready['namespace']}", *INTERSHOT]
        options = ["--site", "backup", "--max-rate", "10", "--facility", demo.ready["facility"], "--json"]
        [probed] = json.loads(subprocess.run([*inside, "probe", *options], stdout=subprocess.PIPE).stdout)
    assert probed["rtt_ms"] >= 12
    assert [point["dscp"] for point in probed["points"]] == [0, 0, 46, 46]
