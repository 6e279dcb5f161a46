import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from connectors.errors import PermanentError
from intershot.cli.app import app
from tests.demo import INTERSHOT
from tests.facilities import write_facility
from tests.ledgers import started
from tests.timings import PAPER, record_run, saved


def timing(*arguments):
    done = CliRunner().invoke(app, ["timing", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def test_a_file_is_reported_with_no_database_and_no_facility_file(tmp_path):
    command = [*INTERSHOT, "timing", "report", "--file", saved(tmp_path, PAPER), "--json"]
    found = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    expected = {
        "runs": 1,
        "on_time_share": 0,
        "turnaround_p50_s": 3000,
        "overhead_p50_s": 600,
        "pulses_behind_p50": 2,
    }
    assert expected.items() <= found["analyses"]["transp"].items()


def test_each_question_can_be_asked_of_a_file(tmp_path):
    paper = ("--file", saved(tmp_path, PAPER))
    assert "1 run by 1 pulse" in timing("report", *paper, "--cycle", 1500)
    assert "3000 s → 801 s" in timing("what-if", *paper, "--scale", "compute=1/3", "--set", "overhead=1")
    assert "0% → 100%" in timing("what-if", *paper, "--remove", "collect", "--at-cycle", 2600)
    assert "too little data" in timing("compare", "shot", 1, *paper)
    timing("report", *paper, "--html", tmp_path / "report.html")
    assert "3000 s" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(timing("export", *paper).splitlines()) == 4
    with pytest.raises(PermanentError, match="is being read"):
        timing("export", paper[1], *paper)


@pytest.mark.django_db
def test_the_ledger_is_imported_into_exported_and_forecast(tmp_path):
    facility, there = started(tmp_path), ("--facility", write_facility(tmp_path), "--json")
    for shot in (11, 12, 13):
        record_run(facility, shot, {"compute": 140})
    assert timing("import", saved(tmp_path, PAPER), *there)["added"] == 1
    assert timing("export", tmp_path / "all.parquet", *there)["rows"] == 6
    of_file = timing("report", "--file", tmp_path / "all.parquet", "--json")
    assert of_file == timing("report", *there)
    assert list(of_file["analyses"]) == ["first", "transp"]
    assert timing("forecast", *there)["analyses"]["first"][0]["median_s"] == 140


def test_pandas_stays_out_of_help_tasks_and_daemons():
    script = (
        "import os, sys, django, intershot.cli.app;"
        "os.environ['DJANGO_SETTINGS_MODULE'] = 'intershot.ledger.settings'; django.setup();"
        "import intershot.dispatcher.loops, intershot.listener.loops, intershot.stages.stage_in;"
        "import intershot.timing.outlook; print({'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
