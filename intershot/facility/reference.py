"""Writes the facility file's reference from its model: `python -m intershot.facility.reference`."""

import json
from collections.abc import Iterator
from typing import Any

from codes.registry import find_code
from intershot.facility.model import Facility

Schema = dict[str, Any]

_INTRODUCTION = """# The facility file

One TOML file describes a machine and its set-up. `intershot init` writes a starter, `deploy/` has full
examples, and the [operator's manual](operator.md) walks through it. This page is generated from the model by
`make docs`.

- An unknown key is refused, and all faults are reported at once, each under its key.
- A relative path starts at the facility file's folder.
- A secret is never in the file: write `{ env = "NAME" }` or `{ file = "PATH" }`.
- `NAME` stands for a name of your own. Each code's `settings` are on its own page.
"""


def reference() -> str:
    sections = list(_Tables(Facility.model_json_schema()).sections(""))
    for code in ("efit", "transp", "command", "ship"):
        tables = _Tables(find_code(code).setup_model.model_json_schema())
        sections += tables.sections("analyses.NAME.setup", f" for `{code}`")
    return "\n".join([_INTRODUCTION, *sections])


class _Tables:
    def __init__(self, root: Schema) -> None:
        self._root, self._models = root, root.get("$defs", {})
        self._shown_at: dict[str, str] = {}

    def sections(self, path: str, note: str = "", schema: Schema | None = None) -> Iterator[str]:
        schema = schema or self._root
        rows, inner = [], []
        for key, field in schema["properties"].items():
            meaning = " ".join(field.get("description", "").split())
            for name, suffix in self._tables_in(field):
                table, where = self._models[name], f"{path}.{key}{suffix}".lstrip(".")
                if name == "Secret":
                    meaning += " A secret."
                elif name in self._shown_at:
                    meaning += f" Its keys are those of `{self._shown_at[name]}`."
                else:
                    self._shown_at[name] = where
                    kind = table["properties"].get("kind", {}).get("const")
                    inner.append((where, f" of kind `{kind}`" if kind else note, table))
                meaning = meaning or table["description"].splitlines()[0]
            default = "required" if key in schema.get("required", ()) else _default(field)
            meaning = (meaning + _choices(field)).replace("|", "\\|")
            rows.append(f"| `{key}` | {default} | {meaning.strip()} |")
        heading = f"`[{path}]`{note}" if path else "The top level"
        yield "\n".join([f"## {heading}", "", "| Key | Default | Meaning |", "|---|---|---|", *rows, ""])
        for where, inner_note, table in inner:
            yield from self.sections(where, inner_note, table)

    def _tables_in(self, field: object, suffix: str = "") -> Iterator[tuple[str, str]]:
        """The models that a field holds, each with the steps from the field to it."""
        if isinstance(field, list):
            for option in field:
                yield from self._tables_in(option, suffix)
        elif isinstance(field, dict):
            if "properties" in self._models.get(name := field.get("$ref", "").rpartition("/")[2], {}):
                yield name, suffix
            for key in ("anyOf", "oneOf", "items"):
                yield from self._tables_in(field.get(key), suffix)
            for values in (field.get("additionalProperties"), *field.get("patternProperties", {}).values()):
                yield from self._tables_in(values, f"{suffix}.NAME")


def _default(field: Schema) -> str:
    value = field.get("default")
    return (
        ""
        if value in (None, [], "") or isinstance(value, dict)
        else f"`{json.dumps(value)}`".replace("|", "\\|")
    )


def _choices(field: Schema) -> str:
    return f" One of {', '.join(f'`{choice}`' for choice in field['enum'])}." if "enum" in field else ""


if __name__ == "__main__":
    print(reference(), end="")
