"""Each person's day, in Chromium, against the running demo."""

import re
import subprocess
import zipfile
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.demo import INTERSHOT
from tests.needs import program
from tests.webapp.callers import PASSWORD

pytestmark = pytest.mark.timeout(600)
FLAGS = "gpu quic background-networking component-update sync"
PATIENCE_MS = 120_000
FEW_TIMES_MS = [1000, 1250, 1500]


@pytest.fixture(scope="module")
def api(demo):
    base, headers = demo.facility.web.base_url, {"Authorization": f"Bearer {demo.ready['api_token']}"}
    hooks = {"response": [lambda response: response.raise_for_status()]}
    with httpx.Client(base_url=f"{base}/api/v1", headers=headers, event_hooks=hooks, timeout=60) as client:
        first = {name: client.get(f"analyses/{name}/settings").json() for name in demo.facility.analyses}
        for role in ("physicist", "operator"):
            client.post("accounts", json={"name": role, "role": role, "password": PASSWORD})
        client.patch("analyses/transp/settings", json={"enabled": False})
        yield client
        for name, version in first.items():
            client.post(f"analyses/{name}/versions/{version['number']}/revert")
            client.post(f"analyses/{name}/resume")


@pytest.fixture
def open_page(demo, api):
    """Gives a page in a browser of its own person. None may throw, or ask another server for anything."""
    base, faults = demo.facility.web.base_url, []
    expect.set_options(timeout=PATIENCE_MS)
    # Playwright's event loop must be gone before a test that uses Django's ORM or asyncio begins.
    with sync_playwright() as playwright, ExitStack() as stack:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in FLAGS.split())]
        browser = stack.enter_context(
            playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        )

        def opened(name=None, **options):
            page = browser.new_context(base_url=base, **options).new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.on("pageerror", lambda error: faults.append(error))
            page.on(
                "request", lambda asked: asked.url.startswith((base, "blob:")) or faults.append(asked.url)
            )
            if name:
                page.goto("/login?next=/analyses")
                page.get_by_label("Name").fill(name)
                page.get_by_label("Password").fill(PASSWORD)
                page.keyboard.press("Enter")
                page.wait_for_url("/analyses")
            return page

        yield opened
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_physicists_change_reaches_the_next_shots_result_in_mdsplus(demo, open_page):
    page = open_page("physicist")
    page.get_by_role("link", name="efit01", exact=True).click()
    page.get_by_label("Times (ms)").fill("1000, 1250, abc")
    page.get_by_label("BP03").check()
    press(page, "Save")
    expect(page.get_by_label("Times (ms)")).to_be_focused()
    expect(page.locator(".fault")).to_contain_text("Entry 3")
    page.get_by_label("Times (ms)").fill("1000, 1250, 1500")
    press(page, "Save")
    expect(page.get_by_role("status").filter(has_text="Saved version")).to_contain_text("It first applies to")

    run = demo.ended(shot := demo.fire())
    with demo.tree("EFIT01", run["pulse"]) as tree:
        assert tree.get("\\GTIME").data().tolist() == FEW_TIMES_MS
        assert "BP03" in str(tree.get("\\TOP.QUALITY:DROPPED").data())

    page.reload()
    page.get_by_label("Times (ms)").fill("1100 1250")
    page.get_by_label("Try on shot").fill(str(shot))
    page.keyboard.press("Enter")
    expect(page.locator("#trial .scatterlayer .trace").first).to_be_attached()
    expect(page.locator("#trial")).to_contain_text(re.compile(r"itime *= *1100", re.IGNORECASE))
    page.get_by_label("Re-run shots").fill(str(shot))
    press(page, "Re-run")
    expect(page.locator("#quality")).to_contain_text("BP03")
    assert demo.ended(shot, number=2)["pulse"] != run["pulse"]

    pasted = {}
    exec(page.locator("#python").inner_text(), pasted)
    pasted["c"].disconnect()
    assert pasted["t"].tolist() == [1100, 1250]
    assert np.all(np.abs(pasted["y"]) > 1e5)

    page.get_by_label("Lay over it").select_option(str(run["id"]))
    press(page, "Compare")
    expect(page.locator("#flux .scatterlayer .trace")).to_have_count(7)
    page.get_by_label("Time", exact=True).press("Home")
    expect(page.locator("#plots-legend li")).to_have_text(
        [re.compile("2 at 1100 ms"), re.compile("1 at 1000 ms")]
    )
    for kind in ("inputs", "outputs"):
        with page.expect_download() as download:
            page.get_by_role("link", name=f"Download {kind}").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            assert archive.testzip() is None
            assert archive.namelist()


def test_an_operator_holds_cancels_and_retries_a_shot_while_the_wall_follows(demo, api, open_page):
    api.patch("analyses/efit01/settings", json={"values": {"times_ms": FEW_TIMES_MS}})
    wall = open_page(viewport={"width": 1920, "height": 1080})
    wall.goto(f"/?token={api.post('tokens', json={'name': 'north wall', 'role': 'wall'}).json()['token']}")
    page = open_page("operator", viewport={"width": 390, "height": 800})
    page.goto("/")
    press(page, "Pause efit01")
    expect(wall.locator("#grid")).to_contain_text("paused by operator")
    assert "token" not in wall.url
    expect(wall.locator("main button:visible")).to_have_count(0)

    shot = demo.fire()
    expect(wall.locator("#cycle")).to_contain_text(str(shot))
    row = wall.locator(f"#shot-{shot}")
    for button, shown in ((f"Pin shot {shot}", "pinned"), (f"Cancel efit01 of shot {shot}", "cancelled")):
        press(page, button)
        expect(row).to_contain_text(shown)
    for button in ("Resume efit01", f"Retry efit01 of shot {shot}", f"Unpin shot {shot}"):
        press(page, button)
    expect(row).to_contain_text("succeeded")
    expect(wall.locator("#equilibrium")).to_contain_text(f"{shot} efit01 run 1")
    expect(wall.locator("#equilibrium .scatterlayer .trace").first).to_be_attached()

    page.get_by_label("Run by hand").fill(str(shot))
    press(page, "Start")
    expect(row).to_contain_text("run 2")
    assert wall.evaluate("document.documentElement.scrollHeight") <= 1080
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert demo.ended(shot, number=2)["state"] == "succeeded"


def test_a_screen_says_that_it_is_stale_and_reconnects_by_itself(demo, open_page):
    page = open_page()
    page.route("**/live", lambda route: route.fulfill(status=502))
    page.goto(demo.ready["dashboard"])
    expect(page.locator("#stale")).to_be_visible()
    page.unroute("**/live")
    expect(page.locator("#stale")).to_be_hidden()


def test_an_admin_adds_a_person_who_can_then_read_but_not_change(demo, open_page):
    admin = open_page()
    admin.goto(demo.ready["dashboard"])
    admin.get_by_role("link", name="People").click()
    admin.get_by_label("Name", exact=True).fill("visitor")
    admin.get_by_placeholder("12 characters or more").fill(PASSWORD)
    press(admin, "Add account")
    admin.get_by_role("link", name="Audit").click()
    expect(admin.get_by_role("table")).to_contain_text("visitor as viewer")
    admin.get_by_role("link", name="API").click()
    expect(admin.locator("#swagger-ui")).to_contain_text("/api/v1/runs")

    visitor = open_page("visitor")
    visitor.goto("/analyses/transp")
    expect(visitor.get_by_label("Radial zones")).to_be_disabled()


def test_the_first_admin_and_a_token_can_be_made_from_a_shell(demo):
    command = [
        *INTERSHOT,
        "web",
        "add-user",
        "first",
        "--role",
        "admin",
        "--facility",
        demo.ready["facility"],
    ]
    subprocess.run(command, input=f"{PASSWORD}\n", text=True, check=True)
    token = demo.intershot("web", "add-token", "script", "--role", "admin")["token"]
    response = httpx.get(
        f"{demo.facility.web.base_url}/api/v1/accounts",
        headers={"Authorization": f"Bearer {token}"},
        timeout=60,
    )
    assert ("first", "admin") in [(each["name"], each["role"]) for each in response.json()["items"]]
