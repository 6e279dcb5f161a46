"""What a physicist chooses for a TRANSP run. The set-up that it chooses from is in `setup.py`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, StringConstraints, field_validator, model_validator

from codes.forms import form_field, with_fields
from codes.transp.setup import TranspSetup
from codes.transp.template import checked_overrides, overridden, read_template, what_evolves
from connectors.config import Config

PROFILES = ("electron_density", "electron_temperature", "ion_temperature", "zeff", "rotation", "radiation")
Element = Literal["He", "Li", "Be", "B", "C", "N", "O", "Ne", "Ar"]
VariablePattern = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_*]{1,12}$", to_upper=True)]


def _without_fortran_dots(value: object) -> object:
    is_logical = isinstance(value, str) and value.strip(". ").isalpha()
    return str(value).strip(". ") if is_logical else value


Override = Annotated[int | float | bool, BeforeValidator(_without_fortran_dots)]


class TranspSettings(Config):
    """The `settings` table of an analysis whose code is `transp`."""

    start_s: float | None = form_field("Start", units="s", gt=0, le=1e5)
    """When the run starts; by default as soon as there are an equilibrium and electron profiles."""
    end_s: float | None = form_field("End", units="s", gt=0, le=1e5)
    """When it ends; by default when the first of those does."""
    time_step_s: float = form_field("Time step", 0.02, "s", ge=1e-4, le=10)
    """The spacing of the prepared inputs and of the results."""
    zones: int = form_field("Radial zones", 40, ge=20, le=200, multiple_of=10)
    """How many radial zones the run has, in tens."""
    electron_density: tuple[str, ...] = form_field("Electron density from", ())
    """The diagnostics that electron density is fitted to."""
    electron_temperature: tuple[str, ...] = form_field("Electron temperature from", ())
    """The diagnostics that electron temperature is fitted to."""
    ion_temperature: tuple[str, ...] = form_field("Ion temperature from", ())
    """The diagnostics that ion temperature is fitted to; with none it equals the electrons'."""
    zeff: tuple[str, ...] = form_field("Zeff from", ())
    """The diagnostics that Zeff is fitted to; with none it is the assumed Zeff."""
    rotation: tuple[str, ...] = form_field("Rotation from", ())
    """The diagnostics that rotation is fitted to; with none the plasma does not rotate."""
    radiation: tuple[str, ...] = form_field("Radiation from", ())
    """The diagnostics that radiated power is fitted to; with none the engine's own model applies."""
    smoothing_s: float = form_field("Smoothing in time", 0.02, "s", ge=0, le=10)
    """Profile measurements are averaged from this long before each time to this long after."""
    smoothing_rho: float = form_field("Smoothing in radius", 0.02, ge=0.005, le=0.3)
    """The radial width over which a fit averages, as a share of the minor radius."""
    outlier_sigmas: float = form_field("Outlier threshold", 4.0, "σ", ge=2, le=100)
    """A measurement this far from its neighbours in time, or from the fit, is left out."""
    impurity: Element | None = form_field("Impurity")
    """The one fully stripped impurity; by default the template's impurities."""
    assumed_zeff: float = form_field("Assumed Zeff", 2.0, ge=1, le=10)
    """Zeff where none is measured."""
    beams: tuple[str, ...] = form_field("Beams", ())
    """The beams that count; the others are taken as off."""
    windows: int = form_field("Time windows", 1, ge=1, le=64)
    """How many parts of the time range compute side by side."""
    overlap_s: float | None = form_field("Overlap", units="s", ge=0, le=100)
    """How early each window starts before its seam; by default five beam slowing-down times."""
    variables: tuple[VariablePattern, ...] = form_field("Variables to store", (), max_length=2000)
    """Names of outputs, in which * matches any letters; by default a standard set."""
    namelist: dict[str, Override] = form_field("Namelist overrides", {}, max_length=500)
    """Numbers and switches that replace the template's, such as NPTCLS or TAUPH(1)."""

    @model_validator(mode="after")
    def _lasts_long_enough(self) -> Self:
        if self.start_s and self.end_s and self.end_s - self.start_s < 1.999 * self.time_step_s:
            raise ValueError("end_s must be at least two time steps after start_s")
        return self


def settings_for(setup: TranspSetup) -> type[TranspSettings]:
    """The settings model that offers this set-up's diagnostics and beams, all of them chosen at first."""
    template = read_template(setup.template)

    def may_be_overridden(overrides: dict[str, Any]) -> dict[str, Any]:
        return checked_overrides(template, overrides)

    def can_be_cut(settings: TranspSettings) -> TranspSettings:
        if settings.windows > 1 and (reason := what_evolves(overridden(template, settings.namelist))):
            raise ValueError(f"windows must be 1: {reason}, so each time depends on all earlier ones")
        return settings

    validators = {
        "may_be_overridden": field_validator("namelist")(may_be_overridden),
        "can_be_cut": model_validator(mode="after")(can_be_cut),
    }
    choices: dict[str, Any] = {}
    for name in (*PROFILES, "beams"):
        offered, general = tuple(getattr(setup, name)), TranspSettings.model_fields[name]
        choice: Any = Literal[offered] if offered else str
        limits = {"min_length": 1 if name.startswith("electron") else None, "max_length": len(offered)}
        field = form_field(general.title or name, offered, None, description=general.description, **limits)
        choices[name] = (tuple[choice, ...], field)
    return with_fields(TranspSettings, choices, validators)
