"""The answers as HTML: parts for the web's pages, and the whole of the self-contained report."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from intershot.timing.answers import Comparison, WhatIf
from intershot.timing.display import charts, tables
from intershot.timing.records import Records
from intershot.timing.selection import Selection
from intershot.timing.summary import summarise


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(charts=charts, tables=tables)
    return templates


def styles() -> str:
    """The CSS that the parts need."""
    return _templates().get_template("timing.css").render()


def report_part(records: Records) -> str:
    return _templates().get_template("report.html").render(_answers(records))


def report_page(records: Records, subject: str, selection: Selection) -> str:
    chosen = selection.model_dump(mode="json", exclude_none=True, exclude={"cycle_s", "kind"})
    return _templates().get_template("page.html").render(_answers(records), subject=subject, chosen=chosen)


def _answers(records: Records) -> dict[str, object]:
    return {"report": summarise(records), "runs_of": dict(iter(records.runs.groupby("analysis")))}


def comparison_part(comparisons: Sequence[Comparison]) -> str:
    return _templates().get_template("comparison.html").render(comparisons=comparisons)


def what_if_part(answer: WhatIf) -> str:
    return _templates().get_template("what_if.html").render(answer=answer)
