from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from intershot.ledger.models import Audit, Run, SettingsVersion
from intershot.ledger.versions import standing_version
from tests.ledgers import hear, run_of, started
from tests.webapp.callers import logged_in
from webapp.analyses import editing
from webapp.analyses.drafts import Draft, differences, merge

FORM = {"base": 1, "enabled": "true", "sites": ["near", "far"], "values.factor": "2"}


def post(client, button, **changes):
    form = FORM | {key.replace("factor", "values.factor"): value for key, value in changes.items()}
    return client.post(f"/analyses/first/{button}", form, follow=True)


def test_saving_makes_an_audited_version_and_names_the_next_shot(facility):
    hear(facility, 7, "pulse")
    Run.objects.update(settings=standing_version("first"))
    page = post(logged_in("physicist"), "save", factor="3", note="<b>why</b>").text
    assert "Saved version 2. It first applies to shot 8." in page
    assert run_of(7).settings.values == {"factor": 2}
    assert Audit.objects.values_list("who", "subject").last() == (
        "physicist",
        "first version 2: factor 2 → 3",
    )
    assert "&lt;b&gt;why" in logged_in("viewer").get("/analyses/first/versions").text


def test_a_shot_that_has_yet_to_fetch_is_the_first_to_get_the_change(facility):
    hear(facility, 7, "armed")
    assert "first applies to shot 7." in post(logged_in("physicist"), "save", factor="3").text


def test_saving_what_already_stands_makes_no_version(facility):
    assert "Nothing has changed" in post(logged_in("physicist"), "save").text
    assert standing_version("first").number == 1


def test_a_fault_is_shown_beside_its_field_and_nothing_typed_is_lost(facility):
    response = post(logged_in("physicist"), "save", factor="101", sites=["far", ""], note="my note")
    assert response.context["form"].faults == {
        "values.factor": ["Input should be less than or equal to 100."]
    }
    assert all(typed in response.text for typed in ('value="101"', "selected>far", "my note"))
    assert standing_version("first").number == 1


def test_only_a_site_of_the_facility_file_can_be_chosen(facility):
    assert "sites" in post(logged_in("physicist"), "save", sites=["/tmp"]).context["form"].faults


def test_two_people_who_change_different_things_both_keep_their_change(facility):
    post(logged_in("physicist", "ada"), "save", factor="3")
    assert "keeps what ada saved" in post(logged_in("physicist", "bo"), "save", sites=["far"]).text
    assert Draft.of(standing_version("first")) == Draft({"factor": 3}, ["far"], True)


def test_two_people_who_change_the_same_thing_are_shown_both_values(facility):
    post(logged_in("physicist", "ada"), "save", factor="3", sites=["far"])
    second = logged_in("physicist", "bo")
    response = post(second, "save", factor="4")
    assert response.status_code == 409
    assert all(shown in response.text for shown in ("ada set this to: 3.", 'value="4"', "selected>far"))
    assert 'name="base" value="2"' in response.text
    assert standing_version("first").values == {"factor": 3}


@pytest.mark.django_db(transaction=True)
def test_of_saves_at_the_same_moment_one_wins_and_the_rest_are_told(tmp_path):
    facility = started(tmp_path)
    base = standing_version("first")

    def save(factor):
        try:
            return editing.save(facility, base, Draft({"factor": factor}, base.sites, True), "a").is_new
        except editing.ClashError:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(save, range(3, 9))) == 1


tables = st.dictionaries(st.sampled_from("abc"), st.integers(0, 2))
drafts = st.builds(
    Draft, st.fixed_dictionaries({"x": st.integers(0, 2), "t": tables}), st.just([]), st.booleans()
)


@given(drafts, drafts, drafts)
def test_a_merge_loses_no_change_without_naming_it_as_a_clash(base, mine, theirs):
    merged, clashes = merge(base, mine, theirs)
    kept = differences(base, merged)
    assert all(change in kept for change in differences(base, mine))
    clashing = [clash.path for clash in clashes]
    assert all(change in kept or change.path in clashing for change in differences(base, theirs))


def test_reverting_adds_a_version_and_the_history_shows_each_change(facility):
    client = logged_in("physicist")
    post(client, "save", factor="3")
    client.post("/analyses/first/versions/1/revert", {"base": 2})
    assert (standing_version("first").number, standing_version("first").values) == (3, {"factor": 2})
    history = client.get("/analyses/first/versions").text
    assert history.index("<del>3</del> → <ins>2</ins>") < history.index("<del>2</del> → <ins>3</ins>")
    assert "There are none." in client.get("/analyses/first/versions/3?against=1").text


def test_a_preset_fills_the_form_and_is_never_overwritten(facility):
    client = logged_in("physicist")
    preset = post(client, "presets", factor="9", preset_name="high").context["presets"].get()
    assert "already a preset" in post(client, "presets", factor="8", preset_name="high").text
    assert 'value="9"' in client.get(f"/analyses/first?preset={preset.id}").text
    assert SettingsVersion.objects.filter(analysis="first").count() == 1


def test_a_version_that_no_longer_suits_the_set_up_opens_with_its_fault(facility):
    SettingsVersion.objects.update(values={"factor": 500, "gone": 1})
    assert "less than or equal to 100" in logged_in("viewer").get("/analyses/first").text


def test_with_mdsplus_down_a_trial_says_so_and_keeps_the_form(facility):
    response = post(logged_in("physicist"), "trial", factor="9", shot="7")
    assert "127.0.0.1:1" in response.context["fault"]
    assert 'value="9"' in response.text
