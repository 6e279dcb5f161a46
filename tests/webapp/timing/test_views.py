import re
from datetime import timedelta
from html import unescape
from io import BytesIO

import pandas as pd
import pytest
from django.utils import timezone

from intershot.timing.files.reading import read_file
from intershot.timing.importing import import_records
from intershot.timing.ledger import read_ledger
from intershot.timing.summary import summarise
from tests.doubler import Doubler
from tests.timings import HEADER, PAPER, record_run, saved, under_way
from tests.webapp.callers import logged_in, script
from webapp.control_room.regions import Regions
from webapp.timing import views

PAGES = ("/timing", "/timing/compare?by=circuit", "/timing/what-if")


@pytest.fixture
def history(facility, tmp_path):
    import_records(read_file(saved(tmp_path, PAPER)), "me", "paper.csv")
    yesterday = timezone.now() - timedelta(days=1)
    for shot in range(10, 22):
        site, compute_s = (("near", 140), ("far", 400))[shot % 2]
        record_run(facility, shot, {"queue": 0, "compute": compute_s}, site=site, pulse_at=yesterday)
    return facility


def test_an_empty_ledger_says_so_on_each_page(facility):
    client = logged_in("viewer")
    assert all(re.search("No (live )?run", client.get(path).text) for path in PAGES)


def test_each_page_answers_for_the_runs_that_its_filter_chooses(history):
    client = logged_in("viewer")
    assert "6 live runs" in client.get("/timing?site=far&since=&shots=").text
    assert "260 s longer for far than for near" in client.get("/timing/compare?by=site&a=near&b=far").text
    assert "3000 s → 801 s" in client.get("/timing/what-if?scale.compute=1/3&set.overhead=1&set.ship=").text


@pytest.mark.parametrize(
    "path", ["/timing?shots=soon", "/timing/compare?by=day&a=soon", "/timing/what-if?scale.ship=soon"]
)
def test_a_mistake_is_explained_and_what_was_typed_is_kept(history, path):
    response = logged_in("viewer").get(path)
    assert response.status_code == 422
    assert 'value="soon"' in response.text
    assert 'role="alert"' in response.text


def test_a_long_ledger_opens_on_its_latest_days_and_the_rest_is_a_click_away(facility, monkeypatch):
    monkeypatch.setattr(views, "RECENT_SHOTS", 2)
    for shot in range(1, 6):
        record_run(facility, shot, {"compute": 10}, pulse_at=timezone.now() - timedelta(days=12 - 2 * shot))
    client, since = logged_in("viewer"), timezone.now().date() - timedelta(days=4)
    page = client.get("/timing").text
    assert "2 live runs" in page
    assert f'name="since" value="{since}"' in page
    assert f"/timing/export?since={since}" in page
    assert len(read_ledger(facility, since).runs) == 2
    assert "5 live runs" in client.get("/timing?since=").text
    assert 'href="/timing/compare?since="' in client.get("/timing?since=").text
    assert "1 live run" in client.get("/timing?shots=1").text


def test_imported_names_stay_text(facility, tmp_path):
    rows = f'{HEADER},site\n1,<b>x,compute,9999,"""><b>y"'
    import_records(read_file(saved(tmp_path, rows)), "me", "odd.csv")
    client = logged_in("viewer")
    for path in PAGES:
        page = client.get(path).text
        assert "&lt;b&gt;x" in page
        assert not re.search("<b>[xy]", page)


def test_the_api_gives_the_librarys_answers(history):
    api = script("viewer")
    assert api.read("timing/report") == summarise(read_ledger(history).select()).model_dump(mode="json")
    assert api.read("timing/report?analysis=transp&cycle_s=3000")["analyses"]["transp"]["on_time_share"] == 1
    assert api.read("timing/compare?by=site&a=near&b=far")["items"][0]["verdict"] == "higher"
    supposed = api.read("timing/what-if?scale=compute=1/3&set=overhead=1")
    assert supposed["analyses"]["transp"]["turnaround_p50_s"] == 801
    assert [each["median_s"] for each in api.read("timing/forecast/first")["items"]] == [140, 400]
    assert api.send("post", "timing/forecast/first", {"values": {"factor": 0}}).status_code == 422
    for wrong in ("report?shots=x", "report?campaign=x", "compare?by=site", "what-if?scale=x"):
        assert api.get(f"/api/v1/timing/{wrong}").status_code == 422


def test_the_report_and_the_rows_can_be_downloaded(history):
    api = script("viewer")
    assert b"Timing of TEST" in api.get("/api/v1/timing/report.html").getvalue()
    for form, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        rows = read(BytesIO(api.get(f"/api/v1/timing/export?format={form}&shots=1").getvalue()))
        assert rows["seconds"].sum() == 3000


@pytest.mark.parametrize("query", ["", "since=", "site=far&until=", "since=2009-01-01"])
def test_the_pages_download_links_work(history, query):
    client = logged_in("viewer")
    links = re.findall(r'href="(/api/v1/timing/[^"]*)"', client.get(f"/timing?{query}").text)
    assert [client.get(unescape(link)).status_code for link in links] == [200] * 3


def test_the_forms_forecast_follows_what_is_typed(history, monkeypatch):
    monkeypatch.setattr(Doubler, "work_ratio", lambda _, new, earlier, quality: new.factor / earlier.factor)
    client, path = logged_in("physicist"), "/analyses/first/forecast"
    assert f'data-source="{path}"' in client.get("/analyses/first").text
    assert "About 140 s, in time" in client.get(path).text
    assert "About 1600 s, 1 pulse behind" in client.post(path, {"values.factor": 8, "sites": "far"}).text
    assert "No forecast until" in client.post(path, {"values.factor": "x", "sites": "far"}).text
    assert "no history yet" in client.get("/analyses/second/forecast").text


@pytest.mark.parametrize(("queued_s", "warnings"), [(0, []), (200, ["may be late"]), (600, ["will be late"])])
def test_the_dashboard_gives_the_expected_end_and_warns_before_a_miss(history, queued_s, warnings):
    run = under_way(history, 100, "queue", queued_s)
    grid = Regions(history).render().regions["grid"]
    assert "ends ≈" in grid
    assert re.findall(r"\w+ be late", grid) == warnings
    assert [each["run_id"] for each in script("viewer").read("timing/live")["items"]] == [run.id]
