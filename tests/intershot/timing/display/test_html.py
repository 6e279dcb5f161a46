import re

import pytest

from intershot.timing.display import charts
from intershot.timing.display.html import report_page
from intershot.timing.selection import Selection
from tests.timings import HEADER, PAPER, campaign, read


def test_the_report_needs_nothing_beside_it_and_says_that_it_is_simulated():
    page = report_page(campaign().select(), "a campaign", Selection())
    assert not re.search(r"<script|<link|src=|href=|url\(", page)
    assert "All of them are simulated" in page
    assert page.count('class="cycle"') >= 2


def test_names_stay_text(tmp_path):
    page = report_page(read(tmp_path, f"{HEADER},site\n1,<b>x,compute,9999,<i>y"), "<u>", Selection())
    assert not re.search("<[biu]>", page)
    assert "&lt;b&gt;x" in page


@pytest.mark.parametrize("rows", ["1,a,compute,0,\n2,a,compute,0,", "1,a,ship,1,failed\n2,a,ship,1,failed"])
def test_runs_with_nothing_to_draw_are_still_reported(tmp_path, rows):
    assert "2 live runs" in report_page(read(tmp_path, f"{HEADER},state\n{rows}"), "odd", Selection())


def test_a_shots_bar_stacks_its_stages_in_order_against_the_cycle(tmp_path):
    chart = charts.shots(read(tmp_path, PAPER).runs, 1200)
    assert [box.style for box in chart.boxes] == ["ship", "compute", "collect"]
    assert [1200 * box.high / chart.cycle_y for box in chart.boxes] == pytest.approx([150, 2550, 3000])
