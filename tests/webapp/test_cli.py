import subprocess
import sys

import pytest

from intershot.facility.load import FacilityError
from tests.facilities import make_facility, write_facility


def check(folder, web):
    path = write_facility(folder, {"web": web, "analyses": {"first": COMMAND, "second": None}})
    command = [sys.executable, "-m", "intershot", "web", "check", "--facility", path]
    return subprocess.run(command, capture_output=True, text=True)


COMMAND = {"code": "command", "setup": {"command": ["true"], "nodes": {":OUT": {"variable": "out"}}}}


def test_djangos_deploy_check_is_clean_behind_https_with_nothing_silenced(tmp_path):
    done = check(tmp_path, {"url": "https://intershot.example.org"})
    assert (done.returncode, done.stdout.strip()) == (0, "System check identified no issues (0 silenced)."), (
        done
    )


def test_plain_http_beyond_loopback_does_not_pass_it(tmp_path):
    done = check(tmp_path, {"url": "http://intershot.example.org"})
    assert (done.returncode, "SESSION_COOKIE_SECURE" in done.stderr) == (1, True)


def test_a_server_open_to_the_network_must_name_its_address(tmp_path):
    with pytest.raises(FacilityError, match="needs `url`"):
        make_facility(tmp_path, {"web": {"host": "192.0.2.1"}})
