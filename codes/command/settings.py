"""Settings that a facility file declares, and the pydantic model made from them."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from codes.forms import with_fields
from connectors.config import Config

MAX_TEXT_LENGTH = 1000
_TYPES = {"number": float, "integer": int, "boolean": bool, "text": str}
_PLAIN_WORDS = re.compile(r"(\w[\w.+-]*( \w[\w.+-]*)*)?", re.ASCII)


class Setting(Config):
    """One thing that a physicist may choose."""

    type: Literal["number", "integer", "boolean", "text"]
    """What kind of value it is."""
    default: bool | int | float | str
    """Its value until someone chooses another."""
    help: str = Field(min_length=1)
    """A sentence for the form."""
    units: str = ""
    """The units that the form shows."""
    minimum: int | float | None = None
    """The least that a number may be."""
    maximum: int | float | None = None
    """The most that it may be."""
    choices: tuple[str, ...] = ()
    """The only values that a text may have."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.choices and self.type != "text":
            raise ValueError("only text has choices")
        if self.type in ("boolean", "text") and (self.minimum, self.maximum) != (None, None):
            raise ValueError("only a number or an integer has a minimum or a maximum")
        self.checked_default(is_pasted=False)
        return self

    @property
    def is_free_text(self) -> bool:
        return self.type == "text" and not self.choices

    def annotation(self, is_pasted: bool) -> Any:
        """Its type with its limits. `is_pasted` says that a command line or a template holds it."""
        if self.choices:
            return Literal[self.choices]
        if self.is_free_text:
            text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
            return Annotated[text, AfterValidator(_plain_words)] if is_pasted else text
        return Annotated[_TYPES[self.type], Field(ge=self.minimum, le=self.maximum)]

    def checked_default(self, is_pasted: bool) -> Any:
        adapter = TypeAdapter(self.annotation(is_pasted), config=ConfigDict(allow_inf_nan=False))
        try:
            return adapter.validate_python(self.default, strict=True)
        except ValidationError as error:
            raise ValueError(f"the default {self.default!r} is refused: {error.errors()[0]['msg']}") from None


class CommandSettings(Config):
    """The `settings` table of an analysis whose code is `command`."""


def settings_for(declared: Mapping[str, Setting], pasted: Collection[str]) -> type[Config]:
    fields: dict[str, Any] = {
        name: (
            setting.annotation(name in pasted),
            Field(
                default=setting.checked_default(name in pasted),
                description=setting.help,
                json_schema_extra={"units": setting.units} if setting.units else None,
            ),
        )
        for name, setting in declared.items()
    }
    return with_fields(CommandSettings, fields)


def _plain_words(text: str) -> str:
    # We cannot know how the program quotes, so the text may hold nothing that needs quoting, and nothing
    # that starts an option or leaves the folder.
    if not _PLAIN_WORDS.fullmatch(text):
        raise ValueError(
            "use only words of letters, digits and _ . + -, each starting with a letter or digit"
        )
    return text
