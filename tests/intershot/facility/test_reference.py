from pathlib import Path

from intershot.facility.reference import reference


def test_the_reference_is_that_of_the_model():
    page = Path(__file__).parents[3] / "docs" / "facility-file.md"
    assert page.read_text(encoding="utf-8") == reference(), "run `make docs`"
