"""Names in the facility file, and references from one table to another.

A reference is checked against the file as written, not as validated, so that a fault in one table
does not hide the faults in those that refer to it.
"""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, ValidationInfo

from connectors.spelling import explained

Name = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=32),
    explained("a letter, then letters, digits, _ or -"),
]
# MDSplus cuts names to 12 characters, and each analysis has a node in the index tree.
AnalysisName = Annotated[
    str,
    StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=12),
    explained("a small letter, then small letters, digits or _"),
]
TreeName = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=12, to_upper=True),
    explained("a letter, then letters, digits or _"),
]
EventName = Annotated[
    str,
    StringConstraints(pattern=r"^[!-~]+$", max_length=64, to_upper=True),
    explained("ASCII with no spaces"),
]


def written(info: ValidationInfo, *keys: str) -> dict[str, Any]:
    """The table at `keys`, as the file has it; empty if there is none."""
    table = (info.context or {})["written"]
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def check_reference(name: str, info: ValidationInfo, *tables: str) -> str:
    known = [key for table in tables for key in written(info, *table.split("."))]
    if name not in known:
        where = " or ".join(f"[{table}]" for table in tables)
        raise ValueError(f"{name!r} is not in {where}, which has {', '.join(known) or 'nothing'}")
    return name


def _one_of(*tables: str) -> Callable[[str, ValidationInfo], str]:
    return lambda name, info: check_reference(name, info, *tables)


ServerRef = Annotated[str, AfterValidator(_one_of("mdsplus.servers"))]
PhaseRef = Annotated[str, AfterValidator(_one_of("phases"))]
SiteRef = Annotated[str, AfterValidator(_one_of("sites"))]
AnalysisRef = Annotated[str, AfterValidator(_one_of("analyses"))]
InputRef = Annotated[str, AfterValidator(_one_of("phases", "analyses"))]


def _code_point(value: object) -> object:
    """The names of RFC 2474, 2597 and 3246."""
    if not isinstance(value, str):
        return value
    known = {"EF": 46, **{f"CS{level}": 8 * level for level in range(8)}}
    known |= {f"AF{level}{drop}": 8 * level + 2 * drop for level in (1, 2, 3, 4) for drop in (1, 2, 3)}
    if value.upper() not in known:
        raise ValueError("give a number from 0 to 63 without quotes, or EF, CS0 to CS7, or AF11 to AF43")
    return known[value.upper()]


Dscp = Annotated[int, Field(ge=0, le=63, strict=True), BeforeValidator(_code_point)]
