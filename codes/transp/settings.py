"""What a physicist chooses for a TRANSP run. The set-up that it chooses from is in `setup.py`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, create_model, model_validator

from codes.transp.setup import TranspSetup
from connectors.config import Config

PROFILES = ("electron_density", "electron_temperature", "ion_temperature", "zeff", "rotation", "radiation")
Element = Literal["He", "Li", "Be", "B", "C", "N", "O", "Ne", "Ar"]
VariablePattern = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_*]{1,32}$", to_upper=True)]
_SECONDS: dict[str, Any] = {"units": "s"}


class TranspSettings(Config):
    """The settings of an analysis whose code is `transp`."""

    start_s: float | None = Field(default=None, json_schema_extra=_SECONDS)
    """When the run starts; by default as soon as there are an equilibrium and electron profiles."""
    end_s: float | None = Field(default=None, json_schema_extra=_SECONDS)
    """When it ends; by default when the first of those does."""
    time_step_s: float = Field(default=0.02, ge=1e-4, le=10, json_schema_extra=_SECONDS)
    """The spacing of the prepared inputs and of the results."""
    zones: int = Field(default=40, ge=10, le=200, multiple_of=10)
    """How many radial zones the run has."""
    electron_density: tuple[str, ...] = ()
    """The diagnostics that electron density is fitted to."""
    electron_temperature: tuple[str, ...] = ()
    """The diagnostics that electron temperature is fitted to."""
    ion_temperature: tuple[str, ...] = ()
    """The diagnostics that ion temperature is fitted to; with none it equals the electrons'."""
    zeff: tuple[str, ...] = ()
    """The diagnostics that Zeff is fitted to; with none it is the assumed Zeff."""
    rotation: tuple[str, ...] = ()
    """The diagnostics that rotation is fitted to; with none the plasma does not rotate."""
    radiation: tuple[str, ...] = ()
    """The diagnostics that radiated power is fitted to; with none the engine's own model applies."""
    smoothing_s: float = Field(default=0.02, ge=0, le=10, json_schema_extra=_SECONDS)
    """The half-width in time over which measurements are averaged."""
    smoothing_rho: float = Field(default=0.03, ge=0.005, le=0.3)
    """The smallest radial feature that a fit follows, as a share of the minor radius."""
    outlier_sigmas: float = Field(default=4, ge=2, le=100)
    """How many standard deviations from the fit make a measurement an outlier."""
    impurity: Element | None = None
    """The one fully stripped impurity; by default the template's impurities."""
    assumed_zeff: float = Field(default=2, ge=1, le=10)
    """Zeff where none is measured."""
    beams: tuple[str, ...] = ()
    """The beams that count; the others are taken as off."""
    windows: int = Field(default=1, ge=1, le=64)
    """How many time windows compute side by side."""
    overlap_s: float | None = Field(default=None, ge=0, le=100, json_schema_extra=_SECONDS)
    """How early each window starts before its seam; by default several beam slowing-down times."""
    variables: tuple[VariablePattern, ...] = Field(default=(), max_length=2000)
    """The outputs to store, where * matches any letters; by default a standard set."""
    namelist: dict[str, bool | int | float] = Field(default={}, max_length=500)
    """Numbers and switches that override the template's, such as NPTCLS or TAUPH(1)."""

    @model_validator(mode="after")
    def _ends_after_start(self) -> Self:
        if self.start_s is not None and self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("end_s must be after start_s")
        return self


def settings_for(setup: TranspSetup) -> type[TranspSettings]:
    """The settings, with each choice narrowed to this set-up's names and all of them chosen at first."""
    fields: dict[str, Any] = {}
    for field in (*PROFILES, "beams"):
        names = tuple(getattr(setup, field))
        choice: Any = Literal[names] if names else str
        fields[field] = (
            tuple[choice, ...],
            Field(
                default=names,
                min_length=1 if field.startswith("electron") else None,
                max_length=len(names),
                description=TranspSettings.model_fields[field].description,
            ),
        )
    return create_model("TranspSettings", __base__=TranspSettings, **fields)
