import stat

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from connectors.errors import NeedsPersonError, PermanentError
from intershot.dispatcher.loops import decide
from intershot.facility.load import load_facility
from intershot.ledger.actions import request_runs
from intershot.ledger.adoption import adopt_results
from intershot.ledger.backup import load, save
from intershot.ledger.models import Run
from intershot.ledger.schema import migrate
from intershot.ledger.summaries import summary
from intershot.listener.watcher import Watcher
from intershot.local.ports import free_port
from intershot.local.postgres import embedded_postgres
from intershot.mdsplus import Servers
from intershot.stages.pulses import take_numbers
from intershot.timing.ledger import read_ledger
from tests.deploy.parts import gated_analysis, intershot
from tests.deploy.servers import OwnDatabase
from tests.doubler import Doubler
from tests.facilities import write_facility
from tests.ledgers import run_of

FIRST_OF_RANGE = 2_000_000_000


@pytest.fixture
def backup(world):
    """Sets the world up on a database of its own, and gives a path for its backup."""
    database = OwnDatabase(world.folder)
    with database.as_our_ledger(as_owner=True):
        migrate()
        world.set_up({"database": database.table, "analyses": {"second": None}})
        yield world.folder / "ledger.dump"


def restore(world, backup):
    with connection.cursor() as cursor:
        cursor.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    load(world.facility, backup)
    return [(run.shot_id, run.number) for run in adopt_results(world.facility)]


def rerun(world, shot, factor):
    [run] = request_runs(world.facility, [shot], ["first"], "me", {"factor": factor})
    decide(world.facility)
    world.perform(run.attempts.get(), "stage_in", "follow", "write_back")
    return run_of(shot)


def test_a_restored_ledger_analyses_no_later_shot_again_and_takes_no_used_pulse(world, backup):
    shots = (1160930033, 1160930034, 1161004001)
    world.fire(shots[0], 1)
    before = summary(world.complete(shots[0]))
    save(world.facility, backup)
    for shot in shots[1:]:
        world.fire(shot, 1)
        world.complete(shot)
    rerun(world, shots[0], 5)

    assert sorted(restore(world, backup)) == [(shots[0], 2), (shots[1], 1), (shots[2], 1)]
    assert adopt_results(world.facility) == []
    assert summary(run_of(shots[0], number=1)) == before
    assert run_of(shots[0]).settings.values == {"factor": 5}
    with Servers(world.facility.mdsplus) as servers:
        Watcher(world.facility, servers).poll()
    assert Run.objects.count() == 4
    assert read_ledger(world.facility).runs["ready_at"].notna().sum() == 1

    run = rerun(world, shots[0], 7)
    assert (run.number, run.pulse) == (3, FIRST_OF_RANGE + 1)
    assert [world.read("FIRST", pulse) for pulse in (shots[0], FIRST_OF_RANGE, run.pulse)] == [[2], [5], [7]]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_a_run_that_was_open_at_the_backup_does_not_point_the_index_back(world, backup):
    world.fire(100, 1)
    slow = world.perform(world.attempt(100), "stage_in", "follow")
    save(world.facility, backup)
    newer = rerun(world, 100, 5)

    restore(world, backup)
    world.perform(slow, "write_back")
    assert run_of(100, number=1).state == "succeeded"
    assert world.read("INTERSHOT", 100, ":FIRST") == newer.pulse
    assert world.read("FIRST", newer.pulse) == [5]


def test_a_run_that_has_published_since_the_backup_is_not_done_again(world, backup):
    world.fire(100, 1)
    world.attempt(100)
    save(world.facility, backup)
    world.complete(100)
    assert restore(world, backup) == [(100, 1)]
    assert (run_of(100).state, run_of(100).pulse, world.attempt(100)) == ("succeeded", 100, None)


def test_run_numbers_of_later_results_are_not_given_again(world, backup, monkeypatch):
    prepare = Doubler.prepare
    monkeypatch.setattr(Doubler, "has_run_numbers", True)
    monkeypatch.setattr(Doubler, "prepare", lambda *given: given[1].take_numbers(3) and prepare(*given))
    save(world.facility, backup)
    world.fire(100, 1)
    world.complete(100)
    restore(world, backup)
    [run] = request_runs(world.facility, [100], [], "me")
    assert take_numbers(run, "doubler", 1) == range(4, 5)


def test_nothing_is_replaced_and_a_cut_backup_loads_nothing(world, backup):
    world.fire(100, 1)
    save(world.facility, backup)
    with pytest.raises(PermanentError, match="replaces nothing"):
        save(world.facility, backup)
    with pytest.raises(NeedsPersonError, match="has tables"):
        load(world.facility, backup)
    backup.write_bytes(backup.read_bytes()[:-200])
    with pytest.raises(PermanentError, match="pg_restore"):
        restore(world, backup)
    assert not connection.introspection.table_names()


def test_the_commands_move_a_ledger_to_an_embedded_database(world, backup):
    world.fire(100, 1)
    own = world.folder / "own"
    own.mkdir()
    tables = (world.tables, gated_analysis(own))
    database = world.facility.database.model_dump(mode="json", exclude_none=True)
    saved = intershot(write_facility(own, *tables, {"database": database}), "backup", own)["backup"]
    embedded = write_facility(own, *tables, {"database": {"port": free_port()}})
    assert intershot(embedded, "restore", saved) == {"found": []}
    facility = load_facility(embedded)
    with embedded_postgres(facility):
        assert "100" in str(intershot(embedded, "status"))


def test_a_ledger_from_a_later_release_is_refused(world, backup):
    MigrationRecorder(connection).record_applied("ledger", "9999_from_the_future")
    database = world.facility.database.model_dump(mode="json", exclude_none=True)
    file = write_facility(world.folder, world.tables, gated_analysis(world.folder), {"database": database})
    assert "newer than this Intershot" in intershot(file, "up", "listener")
