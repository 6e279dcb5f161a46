"""What a physicist chooses for an EFIT analysis. A choice left empty is the snap file's."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from codes.efit.setup import EfitSetup
from codes.forms import form_field, with_fields
from connectors.config import Config

MOST_SLICES = 20_000
Time = Annotated[float, Field(ge=-9999, le=1e8)]


class EfitSettings(Config):
    """The `settings` table of an analysis whose code is `efit`."""

    start_ms: Time | None = form_field("Start", units="ms")
    """The first slice's time; by default the first multiple of the step that has plasma."""
    stop_ms: Time | None = form_field("Stop", units="ms")
    """No slice is later than this; by default they go on while there is plasma."""
    step_ms: float = form_field("Step", 20.0, "ms", ge=0.01, le=1e5)
    """The time between slices."""
    times_ms: tuple[Time, ...] = form_field("Times", (), "ms", max_length=MOST_SLICES)
    """A list of times, used in place of start, stop and step."""
    average_ms: float | None = form_field("Averaging", units="ms", ge=0, le=1000)
    """Signals are averaged from this long before a slice to this long after; by default IAVEM, else 5."""
    least_current_ka: float | None = form_field("Least current", units="kA", gt=0, le=1e5)
    """Slices with no more current than this are skipped; by default CUTIP, else 80."""
    grid: Literal[33, 65, 129] = form_field("Grid", 65)
    """Points along each side of the flux grid."""
    snap: str | None = form_field("Snap file")
    """The facility's file of fitting options to start from; by default its first."""
    pprime_terms: int | None = form_field("p′ terms", ge=1, le=8)
    """Terms of the polynomial for the pressure gradient (KPPCUR)."""
    ffprime_terms: int | None = form_field("FF′ terms", ge=1, le=8)
    """Terms of the polynomial for the poloidal current's gradient (KFFCUR)."""
    zero_edge_pprime: bool | None = form_field("p′ is zero at the edge")
    """Whether the pressure gradient must vanish at the boundary (PCURBD)."""
    zero_edge_ffprime: bool | None = form_field("FF′ is zero at the edge")
    """Whether FF′ must vanish at the boundary (FCURBD)."""
    drop_channels: tuple[str, ...] = form_field("Channels to drop", ())
    """Probes, flux loops and F-coils to leave out of the fit."""

    @model_validator(mode="after")
    def _times_can_be_run(self) -> Self:
        if self.start_ms is not None and self.stop_ms is not None and not self.times_ms:
            if self.stop_ms < self.start_ms:
                raise ValueError("stop_ms is before start_ms")
            if (self.stop_ms - self.start_ms) / self.step_ms >= MOST_SLICES:
                raise ValueError(f"start_ms, stop_ms and step_ms give more than {MOST_SLICES:,} slices")
        return self


def settings_for(setup: EfitSetup) -> type[EfitSettings]:
    """The settings model whose choices are this set-up's snap files and channels."""
    lists = (setup.probes, setup.flux_loops, setup.f_coils)
    channel: Any = Literal[tuple(channel.name for members in lists for channel in members.channels)]
    snap: Any = Literal[tuple(setup.snaps)] | None if setup.snaps else None
    choices: dict[str, Any] = {}
    for name, annotation in {"snap": snap, "drop_channels": tuple[channel, ...]}.items():
        general = EfitSettings.model_fields[name]
        choices[name] = (
            annotation,
            form_field(general.title or name, general.default, description=general.description),
        )
    return with_fields(EfitSettings, choices)
