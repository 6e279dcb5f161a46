import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from codes.efit.formats.kfile import write_kfile
from tests.codes.efit.engine.runs import result

ENGINE = Path(sys.executable).with_name("intershot-equilibrium")


@pytest.fixture
def environment(link, kfile):
    Path("k1").write_bytes(write_kfile(kfile))
    return os.environ | {"link_efit": f"{link}/"}


def engine(environment, arguments="65", answers="2\n1\nk1\n"):
    return subprocess.run(
        [ENGINE, *arguments.split()], input=answers, env=environment, capture_output=True, text=True
    )


def test_efits_dialogue_runs_a_slice_and_the_log_starts_with_our_name(environment):
    done = engine(environment, "33 65", "2\r\n1\r\nk1 \r\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[0] == f"intershot-equilibrium {version('intershot')}"
    assert result()[0].psirz.shape == (65, 33)


def test_efit_input_wins_over_the_dialogue_the_environment_and_the_kfile(environment, link):
    Path("efit.input").write_text(
        f"&setup link_efit='{link}/' /\n&optin mode=2 steps=1 inpfile='k1','k2' /\n&in0 ierchk=0 /\n"
    )
    done = engine(environment | {"link_efit": "/nowhere/"}, answers="3\n")
    assert "ERROR" not in done.stdout
    assert result()[1].lflag == 0


@pytest.mark.parametrize(
    ("arguments", "answers", "cause"),
    [
        ("", "", "grid dimensions"),
        ("9999", "", "grid dimensions"),
        ("65", "3\n", "no mode 3"),
        ("65", "2\nfour\n", "whole number"),
        ("65", "2\n2\nk1\n", "ended before the name of file 2"),
    ],
)
def test_a_request_that_makes_no_sense_ends_with_its_cause(environment, arguments, answers, cause):
    done = engine(environment, arguments, answers)
    assert (done.returncode, done.stderr) == (2, "")
    assert cause in done.stdout


def test_a_slices_files_are_whole_before_the_next_is_read(environment):
    os.mkfifo("k2")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([ENGINE, "65"], env=environment, **pipes) as process:
        process.stdin.write(b"2\n2\nk1\nk2\n")
        process.stdin.close()
        with Path("k2").open("wb"):
            assert result()[1].shot == 186610


def test_with_cached_tables_it_imports_numpy_and_no_other_library(environment):
    engine(environment)
    imports = engine(environment | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " numpy" in imports
    assert not [name for name in ("scipy", "pydantic", "django", "f90nml") if f" {name}" in imports]
