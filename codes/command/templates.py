"""Jinja templates, for a command line's arguments and a program's input files."""

from collections.abc import Mapping
from typing import Any

import jinja2
import jinja2.meta
import numpy as np


def _in_full(value: Any) -> Any:
    # numpy's own text for a long array leaves out the middle.
    return " ".join(map(str, value.ravel().tolist())) if isinstance(value, np.ndarray) else value


_ENVIRONMENT = jinja2.Environment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_in_full
)


def names_in(template: str, where: str) -> set[str]:
    try:
        return jinja2.meta.find_undeclared_variables(_ENVIRONMENT.parse(template))
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(f"{where}, line {error.lineno}: {error.message}") from None


def render(template: str, where: str, values: Mapping[str, Any]) -> str:
    try:
        return _ENVIRONMENT.from_string(template).render(values)
    except (jinja2.TemplateError, ArithmeticError, TypeError) as error:
        raise ValueError(f"{where} cannot be filled in: {error}") from None
