"""Building blocks of the facility file's models."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from connectors.errors import NeedsPersonError


class Config(BaseModel):
    """A table of the facility file. A key that we do not know is a typing mistake, so it is refused."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


def _beside_facility_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"this machine has no account {path.parts[0]}") from None


LocalPath = Annotated[Path, AfterValidator(_beside_facility_file)]
"""A path on this machine. A relative one starts at the facility file's folder."""

Seconds = Annotated[float, Field(gt=0, le=366 * 86_400)]

ServiceUrl = Annotated[str, Field(pattern=r"^(https://\S+|http://127\.0\.0\.1:\d+(/\S*)?)$")]
"""An address that is sent credentials, so plain HTTP will do only on loopback."""


_known_secrets: set[str] = set()


def known_secret(value: str) -> str:
    """Give `value` back, having noted it for `without_secrets`."""
    _known_secrets.add(value)
    return value


def without_secrets(text: str) -> str:
    """Blank out every secret that this process has read."""
    for secret in sorted(_known_secrets - {""}, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


class Secret(Config):
    """Where a secret is kept. It is read at each use, so it can be replaced without a restart."""

    env: str | None = None
    """The environment variable that holds it."""
    file: LocalPath | None = None
    """The file that holds it."""

    @model_validator(mode="before")
    @classmethod
    def _never_inline(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError('a secret stays out of this file: write {env = "NAME"} or {file = "PATH"}')
        return value

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("give either env or file")
        return self

    def read(self) -> str:
        return known_secret(self._value())

    def _value(self) -> str:
        if self.file is not None:
            try:
                return self.file.read_text(encoding="utf-8").strip()
            except OSError as error:
                raise NeedsPersonError(
                    f"The secret in {self.file} cannot be read: {error.strerror}",
                    "Create that file and let Intershot's user read it.",
                ) from error
        if value := os.environ.get(self.env or ""):
            return value
        raise NeedsPersonError(f"The environment variable {self.env} is not set", "Set it to the secret.")
