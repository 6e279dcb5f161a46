"""Settings as the web form shows them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ConfigDict, Field, create_model

from connectors.config import Config

SettingsT = TypeVar("SettingsT", bound=Config)


def form_field(title: str, default: Any = None, units: str | None = None, **limits: Any) -> Any:
    return Field(default, title=title, json_schema_extra={"units": units} if units else None, **limits)


def with_fields(
    base: type[SettingsT], fields: Mapping[str, Any], validators: Mapping[str, Any] | None = None
) -> type[SettingsT]:
    """`base` with the fields, each a type and a `Field`, that only an analysis's set-up can give."""
    return create_model(
        base.__name__,
        __base__=base,
        __doc__=base.__doc__,
        __validators__=dict(validators or {}),
        # pydantic would search every loaded module for this model's source, and it has none.
        __config__=ConfigDict(use_attribute_docstrings=False),
        **fields,
    )
