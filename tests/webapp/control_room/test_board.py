from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from intershot.ledger.health import report
from intershot.ledger.models import Attempt, Run
from tests.ledgers import finish, hear, run_of
from tests.webapp.callers import all_well, logged_in
from webapp.alerts.parts import parts
from webapp.control_room import board
from webapp.control_room.regions import Regions


def computing(run, ago_s):
    Run.objects.filter(id=run.id).update(state=Run.State.RUNNING)
    at = timezone.now() - timedelta(seconds=ago_s)
    Attempt.objects.create(
        run=run, number=1, site="near", stage="compute", pieces=8, pieces_done=3, admitted_at=at
    )


def test_the_countdown_runs_from_the_last_pulse_then_overdue_then_idle(facility):
    hear(facility, 7, "armed", "pulse", ago_s=200)
    hear(facility, 8, "armed")
    now = timezone.now()
    cycle = board.cycle(facility, now)
    assert (cycle.shot.number, cycle.phase, round(cycle.left_s, -1)) == (8, "armed", 1000)
    assert board.cycle(facility, now + timedelta(seconds=1100)).left_s < 0
    assert board.cycle(facility, now + timedelta(days=1)).left_s is None


def test_a_cell_shows_stage_progress_and_pulses_behind(facility):
    for shot, ago_s in ((7, 2500), (8, 1300), (9, 100)):
        hear(facility, shot, "pulse", ago_s=ago_s)
    computing(run_of(7), 2400)
    grid = Regions(facility).render().regions["grid"]
    cell = grid.partition(f'id="run-{run_of(7).id}"')[2].partition("</div>")[0]
    assert all(shown in cell for shown in (">compute<", "3/8", "2 pulses behind"))


def test_a_slow_run_stays_in_sight_after_its_shot_has_left_the_grid(facility):
    for shot in range(1, 12):
        hear(facility, shot, "pulse", ago_s=100 - shot)
    computing(run_of(1), 90)
    grid = board.grid(facility)
    assert [shot.number for shot, _ in grid.shots] == [11, 10, 9, 8, 7, 6, 1]
    assert grid.elsewhere == 8


def test_the_timeline_draws_the_stage_under_way_against_the_next_pulse(facility):
    hear(facility, 7, "pulse", ago_s=600)
    computing(run_of(7), 600)
    now = timezone.now()
    timeline = board.timeline(facility, board.cycle(facility, now), board.grid(facility).runs, now)
    [bar] = timeline.lanes[0][1]
    places = [float(text[:-1]) for text in (bar.left, bar.width, timeline.now, timeline.next_pulse)]
    assert [round(14 * place / 100) for place in places] == [1, 6, 7, 13]


def test_a_dead_listener_makes_the_screen_stale_and_what_it_watched_unknown(facility):
    report("mdsplus main")
    report("dispatcher")
    report("site near")
    states = {part.name: part.state for part in parts(facility)}
    assert [states[name] for name in ("listener", "mdsplus main", "site near")] == [
        "unwell",
        "unknown",
        "well",
    ]
    assert "listener is not running" in Regions(facility).render().stale
    all_well()
    assert Regions(facility).render().stale == ""


def test_a_sites_words_stay_text(facility):
    hear(facility, 7, "pulse")
    finish(run_of(7), Run.State.FAILED, '"><script>alert(1)</script>')
    for path in ("/", "/runs", f"/runs/{run_of(7).id}"):
        page = logged_in("viewer").get(path).text
        assert "&lt;script&gt;" in page
        assert "<script>" not in page


def test_no_page_asks_more_of_the_ledger_as_it_grows(facility):
    client, counts = logged_in("admin"), []
    for shots in (range(1, 8), range(8, 30)):
        for shot in shots:
            hear(facility, shot, "pulse")
            computing(run_of(shot), 1)
            finish(run_of(shot), Run.State.SKIPPED)
            finish(run_of(shot, "second"), Run.State.SKIPPED)
        with CaptureQueriesContext(connection) as queries:
            for path in ("/", "/runs", "/api/v1/runs", "/api/v1/shots", "/metrics"):
                client.get(path)
        counts.append(len(queries))
    assert counts[0] == counts[1]
