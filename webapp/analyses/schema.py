"""A settings model's JSON schema, as what the form needs to know of each setting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

Kind = Literal["number", "text", "switch", "choice", "choices", "list", "table", "group", "groups", "json"]
_NUMBERS = {"number", "integer"}
_SCALARS = {*_NUMBERS, "string", "boolean"}
_DEEPEST = 4  # A model that holds itself is edited as JSON from here down.
_LIMITS = {
    "minimum": "at least {:,.12g}",
    "exclusiveMinimum": "above {:,.12g}",
    "maximum": "at most {:,.12g}",
    "exclusiveMaximum": "below {:,.12g}",
    "multipleOf": "in steps of {:,.12g}",
    "maxLength": "up to {} characters",
}


@dataclass(frozen=True)
class Setting:
    kind: Kind
    title: str = ""
    help: str = ""
    units: str = ""
    limits: str = ""
    optional: bool = False
    """Whether it may be left unset."""
    default: Any = None
    choices: list[Any] = field(default_factory=list)
    holds: Literal["numbers", "words", "texts"] = "numbers"
    """What a list or a table is made of. Words hold no spaces."""
    members: Mapping[str, "Setting"] = field(default_factory=dict)


def settings_of(model: type[BaseModel]) -> Setting:
    schema = model.model_json_schema()
    return _setting("", schema, schema.get("$defs", {}), 0)


def _setting(name: str, schema: Mapping[str, Any], definitions: Mapping[str, Any], depth: int) -> Setting:
    whole, optional = _resolved(schema, definitions)
    inner = whole.get("items") or whole.get("additionalProperties")
    item = _resolved(inner, definitions)[0] if isinstance(inner, dict) else {}
    kind = _kind(whole, item, optional) if depth <= _DEEPEST else "json"
    if optional and kind in ("choices", "groups"):
        kind = "json"  # Ticks cannot tell "none of them" from "not set".
    members = {"group": whole, "groups": item}.get(kind, {}).get("properties", {})
    holds: Any = "numbers" if "string" not in _types(item) else "words" if "pattern" in item else "texts"
    return Setting(
        kind,
        title=schema.get("title") or name.replace("_", " ").capitalize(),
        help=whole.get("description", ""),
        units=whole.get("units", ""),
        limits=_limits(item if kind == "list" else whole),
        optional=optional,
        default=whole.get("default"),
        choices=_choices(item if kind == "choices" else whole),
        holds=holds,
        members={key: _setting(key, member, definitions, depth + 1) for key, member in members.items()},
    )


def _resolved(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
    """With its reference followed and its `| None` taken off, and whether it had one."""
    whole, options = dict(schema), schema.get("anyOf", [])
    others = [option for option in options if option.get("type") != "null"]
    if len(others) == 1:
        whole = others[0] | {key: value for key, value in whole.items() if key != "anyOf"}
    if reference := whole.pop("$ref", None):
        whole = definitions[reference.rpartition("/")[2]] | whole
    return whole, len(others) < len(options)


def _types(schema: Mapping[str, Any]) -> set[str | None]:
    return {option.get("type") for option in schema.get("anyOf", [schema])} - {"null"}


def _choices(schema: Mapping[str, Any]) -> list[Any]:
    if _types(schema) == {"boolean"} and "const" not in schema:
        return [True, False]
    return list(schema.get("enum", [schema["const"]] if "const" in schema else []))


def _kind(whole: Mapping[str, Any], item: Mapping[str, Any], optional: bool) -> Kind:
    types = _types(whole)
    if _choices(whole) or not types:
        return "switch" if _choices(whole) == [True, False] and not optional else "choice"
    if types == {"array"}:
        if (_choices(item) and _types(item) != {"boolean"}) or whole.get("maxItems") == 0:
            return "choices"
        return "groups" if "properties" in item else "list" if _types(item) <= _SCALARS else "json"
    if types == {"object"}:
        return "group" if "properties" in whole else "table" if _types(item) <= _SCALARS else "json"
    if types <= _NUMBERS:
        return "number"
    return "text" if types == {"string"} else "json"


def _limits(schema: Mapping[str, Any]) -> str:
    if {"minimum", "maximum"} <= schema.keys():
        rest = _limits({key: value for key, value in schema.items() if key not in ("minimum", "maximum")})
        return ", ".join(filter(None, ["{minimum:,.12g} to {maximum:,.12g}".format_map(schema), rest]))
    return ", ".join(text.format(schema[key]) for key, text in _LIMITS.items() if key in schema)
