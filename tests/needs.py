"""What some tests need of the machine. A lone clone skips them by name; in CI a lack is a failure."""

import os
from pathlib import Path

import pytest

from intershot.local.programs import installed

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
NOT_IN_CI = {"mdsip", "efit"}


def lacking(what):
    if os.environ.get("CI") and what not in NOT_IN_CI:
        pytest.fail(f"needs {what}, which CI must have")
    pytest.skip(f"needs {what}")


def shared_data():
    return DATA if DATA.is_dir() else lacking("the folder ../shared/data")


def program(name):
    return installed(name) or lacking(name)
