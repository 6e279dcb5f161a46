"""Globus's faults, through the real SDK against the double."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from pydantic import ValidationError

from connectors.errors import NeedsPersonError, PermanentError, TransientError
from intershot.sites.config import SiteConfig
from intershot.sites.job import Job
from tests.demo import eventually
from tests.intershot.sites.rigs import DAY_END, job_of, outcome, piece

SUBMIT = "POST /v0.10/transfer"


@pytest.fixture
def rig(rig_of, globus, monkeypatch):
    monkeypatch.setattr("connectors.globus.session._RETRIES", 1)
    return rig_of("direct_launcher", transfer=globus.transfer | {"stall_s": 0.2})


@pytest.fixture
def job():
    return job_of(piece("p", "cp in out", [["out"]], {"in": b"content"}))


def staged(globus):
    return list(Path(globus.transfer["staging"]).iterdir())


def statuses(globus):
    return [task["status"] for task in globus.tasks.values() if task["type"] == "TRANSFER"]


def result(site, job):
    site.launch(job)
    return outcome(site.follow(job))[0]["p", "out"]


def test_a_run_is_one_checked_task_each_way_and_leaves_nothing_staged(rig, globus, job):
    rig.site.ship(job)
    assert result(rig.site, job) == b"content"
    orders = [request.values for request in globus.requests if request.line == SUBMIT]
    assert statuses(globus) == ["SUCCEEDED"] * 2
    assert all(order["verify_checksum"] and len(order["DATA"]) == 1 for order in orders)
    assert datetime.fromisoformat(orders[0]["deadline"]) < datetime.now(UTC) + timedelta(minutes=12)
    eventually(lambda: staged(globus) == [])


def test_a_damaged_copy_is_sent_again(rig, globus, job):
    site = rig.another(transfer=globus.transfer)
    globus.damaged_copies = 2
    site.ship(job)
    globus.damaged_copies = 2
    assert result(site, job) == b"content"
    assert globus.damaged_copies == 0


@pytest.mark.parametrize("status", [504, None])
def test_a_submission_whose_answers_are_lost_makes_one_task_across_a_restart(rig, globus, job, status):
    rig.site.connect()
    globus.fail(SUBMIT, status, times=2, takes_effect=True)
    with pytest.raises(TransientError):
        rig.site.ship(job)
    rig.another().ship(job)
    assert statuses(globus) == ["SUCCEEDED"]
    assert staged(globus) == []
    assert result(rig.site, job) == b"content"


def test_the_task_of_a_killed_process_is_taken_over(rig, globus):
    globus.condition = "Queued"
    script = """if True:
        import sys
        from intershot.sites.config import SiteConfig
        from intershot.sites.site import Site
        from tests.intershot.sites.rigs import Job, piece
        Site(SiteConfig.model_validate_json(sys.argv[1])).ship(Job("job", [piece("p", "true")], {}))
    """
    table = rig.site.config.model_dump_json()
    with subprocess.Popen([sys.executable, "-c", script, table], cwd=Path(__file__).parents[4]) as process:
        try:
            eventually(lambda: globus.tasks)
        finally:
            process.kill()
    globus.condition = "OK"
    rig.site.ship(Job("job", [piece("p", "true")], {}))
    assert statuses(globus) == ["SUCCEEDED"]
    assert staged(globus) == []


def test_removing_a_job_gives_up_the_transfer_that_was_left_behind(rig, globus, job):
    globus.condition = "Queued"
    globus.fail("GET /v0.10/task/", 503, times=2)
    with pytest.raises(TransientError):
        rig.site.ship(job)
    globus.fail("POST /v0.10/delete", 503, times=2)
    with pytest.raises(TransientError):
        rig.another().remove(job.name)
    assert statuses(globus) == ["FAILED"]
    assert staged(globus) == []


def test_a_rename_whose_answer_is_lost_still_ships(rig, globus, job):
    globus.fail("POST .*/rename", 504, takes_effect=True)
    rig.site.ship(job)
    assert result(rig.site, job) == b"content"


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        ({"condition": "CONNECT_FAILED"}, "stalled: CONNECT_FAILED", "collections are up"),
        ({"condition": "PERMISSION_DENIED"}, "stalled: PERMISSION_DENIED", "read and write"),
        ({"condition": "PAUSED_BY_ADMIN"}, "stalled: PAUSED_BY_ADMIN", "lift the pause"),
        ({"condition": "INACTIVE"}, "INACTIVE", "Renew"),
        ({"fatal_error": "QUOTA_EXCEEDED"}, "FAILED with QUOTA_EXCEEDED", "Free space"),
        ({"damaged_copies": 10**6}, "stalled: VERIFY_CHECKSUM", "arrive damaged"),
    ],
)
def test_a_task_in_trouble_is_ended_and_reported_with_its_remedy(rig, globus, job, fault, cause, remedy):
    vars(globus).update(fault)
    with pytest.raises(NeedsPersonError, match=cause) as raised:
        rig.site.ship(job)
    assert remedy in raised.value.remedy
    assert statuses(globus) == ["FAILED"]
    assert staged(globus) == []
    assert not Path(rig.table["folder"], job.name, "bundle.tar.gz").exists()


def test_a_task_that_only_queues_ends_at_our_deadline(rig, globus, job):
    globus.condition = "Queued"
    with pytest.raises(TransientError, match=r"still Queued after 0\.5 s"):
        rig.another(transfer=globus.transfer | {"deadline_s": 0.5, "stall_s": 0.1}).ship(job)
    assert statuses(globus) == ["FAILED"]
    assert staged(globus) == []


def test_output_that_cannot_be_looked_for_is_not_taken_for_a_lost_job(rig, globus, job):
    rig.start(job)
    globus.fail("GET .*/stat", 502, times=2)
    with pytest.raises(TransientError):
        outcome(rig.site.follow(job))
    assert result(rig.site, job) == b"content"


def test_output_far_over_the_limit_is_not_fetched(rig, globus, job):
    rig.run(job)
    os.truncate(Path(rig.table["folder"], job.name, "output.stream"), 10**10)
    with pytest.raises(PermanentError, match=r"10000 MB.*max_output_mb"):
        outcome(rig.site.follow(job))
    assert len(statuses(globus)) == 2


def test_missing_consent_names_the_scope_and_is_over_once_it_is_granted(rig, globus, job):
    globus.grants_consent = False
    with pytest.raises(NeedsPersonError, match=r"ConsentRequired.*granted the scope .*/data_access"):
        rig.site.ship(job)
    assert staged(globus) == []
    globus.grants_consent = True
    rig.site.ship(job)
    assert statuses(globus) == ["SUCCEEDED"]


def test_tokens_and_secrets_are_renewed_without_a_restart(rig, globus):
    rig.site.connect()
    globus.tokens.clear()
    assert rig.site.jobs() == []
    globus.tokens.clear()
    globus.secret = "a new secret"
    with pytest.raises(NeedsPersonError, match="new secret for it"):
        rig.site.jobs()
    Path(globus.transfer["client_secret"]["file"]).write_bytes(b"a new secret\r\n")
    assert rig.site.jobs() == []


@pytest.mark.parametrize(
    ("side", "change", "detail"),
    [
        ("remote", {"id": str(uuid4())}, "EndpointNotFound"),
        ("remote", {"root": "/"}, "does not show"),
        ("remote", {"root": "/elsewhere"}, "outside the Globus collection"),
        ("local", {"root": "/"}, "FILE_NOT_FOUND"),
    ],
)
def test_the_check_finds_a_wrong_collection(rig, globus, side, change, detail):
    transfer = rig.table["transfer"] | {side: globus.transfer[side] | change}
    [fault] = [finding for finding in rig.another(transfer=transfer).check(DAY_END) if not finding.ok]
    assert detail in fault.detail
    assert fault.remedy


def test_the_check_leaves_nothing_at_either_end(rig, globus):
    assert all(finding.ok for finding in rig.site.check(DAY_END))
    assert rig.site.jobs() == staged(globus) == []


def test_a_staging_folder_that_cannot_be_made_needs_a_person(rig, globus, job):
    Path(globus.transfer["staging"]).touch()
    with pytest.raises(NeedsPersonError, match="staging folder"):
        rig.site.ship(job)


def test_the_secret_is_never_sent_over_plain_http(rig, globus):
    with pytest.raises(ValidationError, match="auth_url"):
        SiteConfig.model_validate(
            rig.table | {"transfer": globus.transfer | {"auth_url": "http://example.org"}}
        )
