import pytest

from connectors.errors import PermanentError
from intershot.facility.load import FacilityError
from intershot.local.parts import chosen_parts
from intershot.local.process import Service
from tests.demo import eventually
from tests.facilities import make_facility

SECRET = {"file": "secret"}
OWN = {"database": {"host": "127.0.0.1"}, "airflow": {"url": "http://127.0.0.1:1", "password": SECRET}}


def test_a_facility_with_its_own_database_and_airflow_needs_only_our_three_parts(tmp_path):
    assert chosen_parts(make_facility(tmp_path, OWN), []) == ["web", "listener", "dispatcher"]


@pytest.mark.parametrize(
    ("tables", "part", "cause"),
    [
        (OWN, "database", "database.host"),
        (OWN, "airflow", "airflow.url"),
        ({}, "airflow-worker", "airflow.redis"),
        ({}, "listner", "choose among"),
    ],
)
def test_a_part_that_the_facility_lacks_is_refused_with_the_cause(tmp_path, tables, part, cause):
    with pytest.raises(PermanentError, match=cause):
        chosen_parts(make_facility(tmp_path, tables), [part])


def test_a_password_in_redis_url_is_refused_and_not_repeated(tmp_path):
    with pytest.raises(FacilityError, match=r"airflow\.redis\.url") as refusal:
        make_facility(tmp_path, {"airflow": {"redis": {"url": "redis://:hunter2@here", "password": SECRET}}})
    assert "hunter2" not in str(refusal.value)


def test_a_running_service_goes_on_in_a_fresh_log_once_its_log_is_too_long(tmp_path):
    log, go = tmp_path / "talker.log", tmp_path / "go"
    script = f"printf %0999d 0; until [ -e {go} ]; do sleep 0.05; done; echo later"
    with Service("talker", ["sh", "-c", script], log) as service:
        eventually(lambda: log.stat().st_size == 999)
        service.rotate_log(1000)
        assert log.stat().st_size == 999
        service.rotate_log(500)
        go.touch()
        eventually(lambda: not service.alive)
    assert (log.read_text(), (tmp_path / "talker.log.1").stat().st_size) == ("later\n", 999)
