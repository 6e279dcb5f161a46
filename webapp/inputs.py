"""Reads a query, a form or a command's options into the model that the API takes too."""

from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from connectors.errors import PermanentError
from intershot.facility.faults import fault_lines

T = TypeVar("T", bound=BaseModel)
_NO_NUL = r"^[^\x00]*$"
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80, pattern=_NO_NUL)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=_NO_NUL)]


class Body(BaseModel):
    """A key that we do not know is a mistake, and ignoring it would do something that was not asked for."""

    model_config = ConfigDict(extra="forbid")


def read(model: type[T], fields: Mapping[str, object]) -> T:
    given = {name: text for name, text in fields.items() if name in model.model_fields and text != ""}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise PermanentError("; ".join(fault_lines(error, given)) + ".") from None
