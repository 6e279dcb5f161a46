"""Puts a pattern of the facility file into words, for the person whose text does not match it."""

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator


def explained(spelling: str) -> WrapValidator:
    """It goes after the pattern, in `Annotated`."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError as error:
            if error.errors()[0]["type"] == "string_pattern_mismatch":
                raise ValueError(f"write {spelling}") from None
            raise

    return WrapValidator(validate)
