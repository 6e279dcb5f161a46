"""A TRANSP analysis's set-up: where its inputs come from. Only the facility file can change it."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from codes.protocol import Source
from codes.transp.template import read_template, sets_element
from connectors.config import Config, LocalPath

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$")]


class Diagnostic(Config):
    """One measurement of a profile. Without positions it is one trace for the whole plasma."""

    values: Source
    """Channels against time, in either order; give `axes = 2` if time is the second axis."""
    errors: Source | None = None
    """One standard deviation of each value; a value whose error is not positive is left out."""
    r: Source | None = None
    """Each channel's major radius."""
    z: Source | None = None
    """Each channel's height, or one for all; by default zero."""
    rho: Source | None = None
    """In place of `r` and `z`: each channel's square root of normalised toroidal flux."""

    @model_validator(mode="after")
    def _has_one_kind_of_position(self) -> Self:
        if self.rho and (self.r or self.z):
            raise ValueError("give either rho, or r and z")
        if self.z and not self.r:
            raise ValueError("z needs r")
        return self

    @property
    def has_positions(self) -> bool:
        return bool(self.r or self.rho)


class Beam(Config):
    """A neutral beam source. Its other geometry is in the template, indexed by its place among the beams."""

    power: Source
    """Injected power against time."""
    energy_kev: float = Field(gt=0, le=2000)
    """The full injection energy, where `voltage` does not give it."""
    voltage: Source | None = None
    """Accelerating voltage against time."""
    full_fraction: float = Field(default=0.55, gt=0, le=1)
    """The share of the beam's current at the full energy."""
    half_fraction: float = Field(default=0.3, ge=0, le=1)
    """The share at half of it; the rest is at a third."""
    mass_amu: float = Field(default=2, ge=1, le=4)
    """The mass of the injected atoms."""
    tangency_radius_m: float | None = Field(default=None, gt=0)
    """The beam line's closest approach to the machine's axis; by default the template's RTCENA."""
    co_current: bool | None = None
    """Whether it injects along the plasma current; by default the template's NLCO."""

    @model_validator(mode="after")
    def _fractions_fit(self) -> Self:
        if self.full_fraction + self.half_fraction > 1 + 1e-9:
            raise ValueError("full_fraction and half_fraction add up to more than 1")
        return self


class Antenna(Config):
    """An ion cyclotron antenna. In the facility file a bare source is its power."""

    power: Source
    """Coupled power against time."""
    frequency_mhz: float | None = Field(default=None, ge=1, le=1000)
    """By default the template's FRQICHA, else that at which the minority resonates on the magnetic axis."""

    @model_validator(mode="before")
    @classmethod
    def _from_power(cls, value: object) -> object:
        is_source = isinstance(value, str) or (isinstance(value, dict) and "expression" in value)
        return {"power": value} if is_source else value


class TranspSetup(Config):
    """The `setup` table of an analysis whose code is `transp`."""

    equilibrium: str = Field(min_length=1)
    """The EFIT analysis whose result gives the flux surfaces, q and flux."""
    back_end: Literal["ufiles", "mdsplus"] = "ufiles"
    """Whether inputs are shipped as files, or loaded into the result tree for the site to read."""
    template: LocalPath | None = None
    """The facility's namelist; by default a built-in one for an interpretive deuterium run."""
    current: Source | None = None
    """Plasma current, positive anticlockwise from above; by default the equilibrium's."""
    field: Source | None = None
    """Vacuum toroidal field at the equilibrium's RZERO, signed likewise; by default the equilibrium's."""
    loop_voltage: Source | None = None
    """Surface voltage, signed as the current; by default from the equilibrium's boundary flux."""
    electron_density: dict[Name, Diagnostic] = Field(min_length=1)
    """The diagnostics of electron density, by name."""
    electron_temperature: dict[Name, Diagnostic] = Field(min_length=1)
    """The diagnostics of electron temperature."""
    ion_temperature: dict[Name, Diagnostic] = {}
    """The diagnostics of ion temperature; without any it equals the electrons'."""
    zeff: dict[Name, Diagnostic] = {}
    """The diagnostics of effective charge; one without positions gives a flat profile."""
    rotation: dict[Name, Diagnostic] = {}
    """The diagnostics of toroidal rotation, in rad/s or as a velocity, positive anticlockwise from above."""
    radiation: dict[Name, Diagnostic] = {}
    """The diagnostics of radiated power density; one without positions gives the plasma's total power."""
    beams: dict[Name, Beam] = {}
    """The neutral beams, in the template's order."""
    icrf: dict[Name, Antenna] = {}
    """The ion cyclotron antennas, in the template's order."""
    ech: dict[Name, Source] = {}
    """Each gyrotron's injected power, in the template's order."""

    @model_validator(mode="after")
    def _agrees_with_template(self) -> Self:
        template = read_template(self.template).values
        for key, table in (("nbeam", "beams"), ("nicha", "icrf"), ("nantech", "ech")):
            count = len(getattr(self, table))
            if count and template.get(key, count) not in (0, count):
                raise ValueError(f"the template has {key.upper()}={template[key]}, and {table} lists {count}")
        for number, (name, beam) in enumerate(self.beams.items(), 1):
            if beam.tangency_radius_m is None and not sets_element(template.get("rtcena"), number):
                raise ValueError(f"beams.{name} needs tangency_radius_m, or an RTCENA in the template")
        return self

    @model_validator(mode="after")
    def _profiles_have_positions(self) -> Self:
        for quantity in ("electron_density", "electron_temperature", "ion_temperature", "rotation"):
            for name, diagnostic in getattr(self, quantity).items():
                if not diagnostic.has_positions:
                    raise ValueError(f"{quantity}.{name} needs its channels' positions: r and z, or rho")
        return self
