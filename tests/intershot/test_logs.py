import io
import json
import logging

import pytest

from connectors.config import Secret
from intershot.files import generated_secret
from intershot.ledger.models import Run
from intershot.logs import about, log_as_json

log = logging.getLogger("intershot.example")
RUN = Run(shot_id=1160930033, analysis="efit01", number=2)


@pytest.fixture
def lines_of(monkeypatch):
    def lines_of(action):
        stream, root = io.StringIO(), logging.getLogger()
        with monkeypatch.context() as patch:
            patch.setattr(root, "handlers", [])
            level = root.level
            log_as_json(stream)
            action()
            root.setLevel(level)
            logging.captureWarnings(False)
        return [json.loads(line) for line in stream.getvalue().splitlines()]

    return lines_of


def test_a_line_about_a_run_carries_its_shot_and_number_and_stays_one_line(lines_of):
    [line] = lines_of(lambda: log.warning("%s: %s", RUN, '100% "odd"\ntext'))
    assert line.pop("timestamp").endswith("Z")
    assert line == {
        "event": 'efit01 run 2 of shot 1160930033: 100% "odd"\ntext',
        "level": "warning",
        "logger": "intershot.example",
        "shot": 1160930033,
        "analysis": "efit01",
        "run": 2,
    }


def test_inside_a_task_every_line_carries_its_run(lines_of):
    def task():
        with about(RUN):
            log.info("inside")
        log.info("outside")

    assert [line.get("run") for line in lines_of(task)] == [2, None]


def test_no_secret_is_logged_not_even_a_replaced_one_or_in_a_traceback(lines_of, tmp_path):
    values = []
    for text in ('old"pass\\word-é', "new-pass-word"):
        (tmp_path / "secret").write_text(text)
        values.append(Secret(file=tmp_path / "secret").read())
    values.append(generated_secret(tmp_path, "web"))

    def careless():
        for value in values:
            try:
                raise ValueError(f"the server refuses {value}")
            except ValueError as error:
                log.exception("it said: %s", error)

    for line, value in zip(lines_of(careless), values, strict=True):
        assert "ValueError: the server refuses ***" in line["event"]
        assert not any(value in str(field) for field in line.values())
