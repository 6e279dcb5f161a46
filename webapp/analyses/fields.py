"""Settings to the texts of a form's fields, and back. A field's name is its setting's path, with dots."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from django.utils.datastructures import MultiValueDict

from webapp.analyses.schema import Setting
from webapp.analyses.typed import number_text, split_numbers, split_table, split_texts

Texts: TypeAlias = "MultiValueDict[str, str]"
Faults = dict[str, list[str]]
MOST_ROWS = 200


def text_of(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value).removesuffix(".0")


def write(setting: Setting, name: str, value: Any, texts: Texts) -> None:
    """A row or an optional group is in use when the field of its own name is ticked."""
    match setting.kind:
        case "group":
            _write_members(setting, name, value, texts)
        case "groups":
            for index, row in enumerate(value or []):
                _write_members(setting, f"{name}.{index}", row, texts)
        case "choices":
            texts.setlist(name, [text_of(item) for item in value or []])
        case "list":
            texts[name] = ("\n" if setting.holds == "texts" else " ").join(map(text_of, value or []))
        case "table":
            texts[name] = "\n".join(f"{key} = {text_of(item)}" for key, item in (value or {}).items())
        case "json":
            texts[name] = json.dumps(value, ensure_ascii=False)
        case _:
            texts[name] = text_of(value)


def _write_members(setting: Setting, name: str, value: Any, texts: Texts) -> None:
    texts[name] = "" if value is None else "true"
    for key, member in setting.members.items():
        write(member, f"{name}.{key}", (value or {}).get(key, member.default), texts)


def read(setting: Setting, name: str, texts: Texts, faults: Faults) -> Any:
    """What the model is to validate. What cannot even be split up goes into `faults`."""
    match setting.kind:
        case "group":
            is_unset = setting.optional and not texts.get(name)
            return None if is_unset else _read_members(setting, name, texts, faults)
        case "groups":
            return [_read_members(setting, row, texts, faults) for row in _rows(name, texts)]
        case "choices":
            return [_chosen(setting, text) for text in dict.fromkeys(texts.getlist(name))]
        case "switch":
            return texts.get(name) == "true"
    text = str(texts.get(name, ""))
    try:
        return None if setting.optional and not text.strip() else _READERS[setting.kind](setting, text)
    except (ValueError, RecursionError) as error:
        faults.setdefault(name, []).append(f"{error}.")
        return setting.default


def _read_members(setting: Setting, name: str, texts: Texts, faults: Faults) -> dict[str, Any]:
    return {key: read(member, f"{name}.{key}", texts, faults) for key, member in setting.members.items()}


def _rows(name: str, texts: Texts) -> list[str]:
    return [row for index in range(MOST_ROWS) if texts.get(row := f"{name}.{index}")]


def _chosen(setting: Setting, text: str) -> Any:
    return next((choice for choice in setting.choices if text_of(choice) == text), text)


def _number(_: Setting, text: str) -> str:
    if not text.strip():
        raise ValueError("Give a number")
    if "," in text:
        raise ValueError("Write one number, with a point for decimals and no commas")
    return number_text(text)


_READERS: dict[str, Callable[[Setting, str], Any]] = {
    "number": _number,
    "text": lambda _, text: text.strip(),
    "choice": _chosen,
    "list": lambda s, text: (
        split_numbers(text) if s.holds == "numbers" else split_texts(text, s.holds == "texts")
    ),
    "table": lambda s, text: split_table(text, s.holds != "numbers"),
    "json": lambda _, text: json.loads(text),
}


@dataclass(frozen=True)
class Field:
    """A setting with what is in its field, for the template."""

    setting: Setting
    name: str
    texts: Texts
    all_faults: Faults
    row: int | None = None

    @property
    def text(self) -> str:
        return str(self.texts.get(self.name, ""))

    @property
    def faults(self) -> list[str]:
        return self.all_faults.get(self.name, [])

    @property
    def options(self) -> list[tuple[str, Any, bool]]:
        """Each choice's text, its value and whether it is chosen. One no longer offered stays seen."""
        chosen = [text for text in self.texts.getlist(self.name) if text]
        offered = {text_of(choice): choice for choice in self.setting.choices}
        offered |= {text: text for text in chosen if text not in offered}
        return [(text, choice, text in chosen) for text, choice in offered.items()]

    @property
    def members(self) -> list["Field"]:
        members = self.setting.members.items()
        return [Field(member, f"{self.name}.{key}", self.texts, self.all_faults) for key, member in members]

    @property
    def rows(self) -> Iterator["Field"]:
        """Those in use, and a spare one."""
        used = _rows(self.name, self.texts)
        for number, name in enumerate(used, 1):
            yield Field(self.setting, name, self.texts, self.all_faults, number)
        spare = f"{self.name}.{int(used[-1].rpartition('.')[2]) + 1 if used else 0}"
        texts: Texts = MultiValueDict()
        _write_members(self.setting, spare, None, texts)
        yield Field(self.setting, spare, texts, {}, len(used) + 1)


def field_at(setting: Setting, name: str, location: tuple[int | str, ...], texts: Texts) -> tuple[str, str]:
    """The field that one of pydantic's error locations lies in, and which of its entries."""
    step, rest = (location[0], location[1:]) if location else (None, ())
    if setting.kind == "groups" and isinstance(step, int):
        name = _rows(name, texts)[step]
        step, rest = (rest[0], rest[1:]) if rest else (None, ())
    if step in setting.members:
        return field_at(setting.members[str(step)], f"{name}.{step}", rest, texts)
    if step is None or setting.kind not in ("list", "table", "json"):
        return name, ""
    return name, f"Entry {step + 1}: " if isinstance(step, int) else f"{step}: "
