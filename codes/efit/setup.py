"""An EFIT analysis's set-up: where its measurements come from. Only the facility file can change it."""

from collections import Counter
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, StringConstraints, model_validator

from codes.namelist import KEY
from codes.protocol import Source
from connectors.config import Config, LocalPath


def _in_order(window: tuple[float, float]) -> tuple[float, float]:
    if window[0] >= window[1]:
        raise ValueError("a window must end after it starts")
    return window


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}$")]
Key = Annotated[str, StringConstraints(pattern=f"^{KEY}$", to_lower=True)]
Window = Annotated[tuple[float, float], AfterValidator(_in_order)]
Scalar = StrictBool | int | float | str


class Treatment(Config):
    """How a waveform becomes a measurement. Its units are then T for a field, Wb/rad for a flux, else A."""

    source: Source | None = None
    """Its waveform. `{name}` in the expression stands for the channel's name."""
    scale: float = 1
    """Multiplies it once its units are converted: a sign, a calibration, or an F-coil's turns."""
    bit: float | None = Field(default=None, ge=0)
    """One digitiser step, which times VBIT is its least uncertainty; by default the snap file's, else 0."""
    weight: float | None = Field(default=None, ge=0)
    """Its weight in the fit, unless the snap file's is 0; by default that one, else 1 (0 for E-coils)."""
    offset_ms: Window | None = None
    """A window in which it should read zero. Its mean there is subtracted."""
    drift_ms: Window | None = None
    """A second such window, often after the pulse. The line through both means is subtracted."""
    pickup: dict[Name, float] = {}
    """What to subtract for each unit of a coil's channel, of `current` or of `field`."""


class Waveform(Treatment):
    """A measurement that stands alone. In the facility file a bare string is its source."""

    source: Source
    """Its waveform."""

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value


class Channel(Treatment):
    """One of a list. In the facility file a bare string is its name, and what it leaves out is the list's."""

    name: Name
    """What settings, messages and the result call it."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value


class Channels(Treatment):
    """Measurements of one kind, and the treatment that they share."""

    channels: tuple[Channel, ...] = Field(default=(), max_length=5000)
    """In the order of the machine's `mhdin.dat`."""


class EfitSetup(Config):
    """The `setup` table of an analysis whose code is `efit`."""

    current: Waveform
    """The plasma current, positive anticlockwise from above."""
    field: Waveform
    """The vacuum toroidal field at `field_radius_m`, signed likewise."""
    field_radius_m: float = Field(gt=0)
    """The major radius at which `field` is given."""
    probes: Channels = Channels()
    """Poloidal field probes."""
    flux_loops: Channels = Channels()
    """Flux loops: absolute, or relative to `reference_flux` if that is given."""
    reference_flux: Waveform | None = None
    """The flux that the loops are measured against."""
    f_coils: Channels = Channels()
    """Poloidal field coils, whose ampere-turns are fitted."""
    e_coils: Channels = Channels()
    """Ohmic coils, whose currents are taken as measured."""
    pickup_coils: Channels = Channels()
    """Other coils, whose currents serve only to correct pickup."""
    snaps: dict[Name, LocalPath] = {}
    """Snap files or k-files that hold fitting options, by name; the first is the default."""
    namelist: dict[Key, dict[Key, Scalar | list[Scalar]]] = {}
    """Values for every k-file by group and key, over the snap file's: `in1.vbit = 80`."""
    namelist_signals: dict[Key, dict[Key, Source]] = {}
    """Values that change from slice to slice, taken at the nearest time. Time is the last axis read."""

    def lists(self) -> dict[str, list[Channel]]:
        """Every measurement with its whole treatment, under the name of the field that holds it."""
        lists: dict[str, list[Channel]] = {}
        for kind, value in self:
            if isinstance(value, Waveform):
                lists[kind] = [Channel.model_construct(name=kind, **dict(value))]
            elif isinstance(value, Channels):
                shared = {key: getattr(value, key) for key in Treatment.model_fields}
                lists[kind] = [
                    channel.model_copy(
                        update={k: v for k, v in shared.items() if k not in channel.model_fields_set}
                    )
                    for channel in value.channels
                ]
        return lists

    @model_validator(mode="after")
    def _channels_fit_together(self) -> Self:
        lists = self.lists()
        channels = [channel for members in lists.values() for channel in members]
        coils = {
            c.name for kind in lists.keys() - {"probes", "flux_loops", "reference_flux"} for c in lists[kind]
        }
        names = Counter(channel.name.lower() for channel in channels)
        faults = {
            "these names are used twice": [name for name, count in names.items() if count > 1],
            "these channels have no source": [c.name for c in channels if c.source is None],
            "these have drift_ms without a separate offset_ms": [
                c.name
                for c in channels
                if c.drift_ms and not (c.offset_ms and _apart(c.offset_ms, c.drift_ms))
            ],
            "pickup names what is no coil": sorted({name for c in channels for name in c.pickup} - coils),
        }
        found = [f"{fault}: {', '.join(names[:10])}" for fault, names in faults.items() if names]
        if not lists["probes"] and not lists["flux_loops"]:
            found.append("a fit needs probes or flux_loops")
        if found:
            raise ValueError("; ".join(found))
        return self


def _apart(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return one[1] <= other[0] or other[1] <= one[0]
