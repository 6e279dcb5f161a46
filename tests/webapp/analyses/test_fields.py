"""A plug-in's settings may have any shape, and still get a form."""

import re
from enum import StrEnum
from typing import Literal

import pytest
from django.template.loader import render_to_string
from django.utils.datastructures import MultiValueDict
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field, ValidationError

from connectors.config import Config
from webapp.analyses import fields
from webapp.analyses.schema import settings_of


class Basis(StrEnum):
    SPLINE = "spline"
    POLYNOMIAL = "polynomial"


class Knot(Config):
    rho: float = Field(default=0.5, ge=0, le=1)
    fixed: bool = False


class Fit(Config):
    basis: Basis = Basis.SPLINE
    knots: list[Knot] = []


class Model(Config):
    step_ms: float = Field(default=20, gt=0, le=100, title="Step", json_schema_extra={"units": "ms"})
    """The time between slices."""
    grid: Literal[33, 65] = 65
    edge: bool | None = None
    label: str = ""
    times: tuple[float, ...] = ()
    channels: tuple[Literal["A", "B", "C"], ...] = ()
    remarks: list[str] = []
    namelist: dict[str, int | float | bool] = {}
    fit: Fit = Fit()
    extra: Knot | None = None
    matrix: list[list[int]] = []


SETTINGS = settings_of(Model)
numbers = st.floats(allow_nan=False, allow_infinity=False)
lines = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1)
knots = st.builds(Knot, rho=st.floats(0, 1), fixed=st.booleans())
models = st.builds(
    Model,
    step_ms=st.floats(1e-9, 100),
    grid=st.sampled_from([33, 65]),
    edge=st.none() | st.booleans(),
    label=lines,
    times=st.lists(numbers),
    channels=st.lists(st.sampled_from("ABC"), unique=True),
    remarks=st.lists(lines),
    namelist=st.dictionaries(st.from_regex(r"[A-Z]+(\(1,2\))?", fullmatch=True), numbers | st.booleans()),
    fit=st.builds(Fit, basis=st.sampled_from(Basis), knots=st.lists(knots)),
    extra=st.none() | knots,
    matrix=st.lists(st.lists(st.integers())),
)


def texts_of(model, **typed):
    texts = MultiValueDict()
    fields.write(SETTINGS, "v", model.model_dump(mode="json"), texts)
    for name, text in typed.items():
        texts[f"v.{name}"] = text
    return texts


def read(texts):
    faults = {}
    given = fields.read(SETTINGS, "v", texts, faults)
    return faults or Model.model_validate(given)


@given(models)
def test_an_untouched_form_gives_back_its_settings(model):
    assert read(texts_of(model)) == model


@pytest.mark.parametrize(
    "text",
    [
        "-5 100.5 200",
        "-5, 100.5, 200,",
        "-5,100.5,200",
        "−5;100.5;2e2",
        "-5\r\n\r\n100.5\t200\r\n",
        "[-5, 100.5, 200]",
    ],
)
def test_a_list_of_numbers_is_read_as_people_type_it(text):
    assert read(texts_of(Model(), times=text)).times == (-5, 100.5, 200)


@pytest.mark.parametrize("text", ["100,5 200,5", "1,000", "1,500, 2,500", "100,5\n200,5"])
def test_a_comma_that_could_be_part_of_a_number_is_refused(text):
    assert "decimal point" in read(texts_of(Model(), times=text))["v.times"][0]


def test_a_table_takes_lines_pasted_from_a_namelist():
    typed = "NPTCLS=1000, ! particles\r\n\r\n! a remark\r\n  TAUPH(1) = 0.02"
    assert read(texts_of(Model(), namelist=typed)).namelist == {"NPTCLS": 1000, "TAUPH(1)": 0.02}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("step_ms", " ", "Give a number"),
        ("step_ms", "1,5", "no commas"),
        ("namelist", "A = 1\nA = 2", "given twice"),
        ("namelist", "A = 1\nB = 2, C = 3", "Line 2"),
        ("matrix", "[" * 100_000, "recursion"),
    ],
    ids=lambda value: value[:12],
)
def test_text_that_cannot_be_split_names_its_cause(name, text, cause):
    assert cause in read(texts_of(Model(), **{name: text}))[f"v.{name}"][0]


def test_a_fault_in_a_row_is_put_beside_that_rows_field():
    texts = texts_of(Model(fit=Fit(knots=[Knot()] * 3)), **{"fit.knots.0": "", "fit.knots.2.rho": "7"})
    with pytest.raises(ValidationError) as caught:
        read(texts)
    assert fields.field_at(SETTINGS, "v", caught.value.errors()[0]["loc"], texts) == ("v.fit.knots.2.rho", "")


def test_the_page_has_units_help_limits_and_a_spare_row():
    field = fields.Field(SETTINGS, "v", texts_of(Model(fit=Fit(knots=[Knot()]))), {})
    page = render_to_string("analyses/field.html", {"field": field})
    assert "The time between slices." in page
    assert "Above 0, at most 100 ms." in page
    assert re.findall(r'name="v.fit.knots.(\d)" value="true"( checked)?', page) == [
        ("0", " checked"),
        ("1", ""),
    ]
    assert re.findall(r'name="v.fit.knots.(\d).rho"', page) == ["0", "1"]
