"""The signals that a run fetches, under the names that its messages use."""

from codes.protocol import Source
from codes.transp.equilibrium import equilibrium_sources
from codes.transp.settings import PROFILES, TranspSettings
from codes.transp.setup import Diagnostic, TranspSetup

_PARTS = ("values", "errors", "r", "z", "rho")


def part_names(quantity: str, name: str, diagnostic: Diagnostic) -> dict[str, str]:
    """The signal's name for each part that a diagnostic has."""
    stem = f"{quantity}.{name}"
    return {p: stem if p == "values" else f"{stem}.{p}" for p in _PARTS if getattr(diagnostic, p)}


def sources_of(setup: TranspSetup, settings: TranspSettings) -> dict[str, Source]:
    sources = equilibrium_sources(setup.equilibrium)
    for name in ("current", "field", "loop_voltage"):
        if source := getattr(setup, name):
            sources[name] = _optional_by_default(source)
    for quantity in PROFILES:
        for name in getattr(settings, quantity):
            sources |= _diagnostic_sources(quantity, name, getattr(setup, quantity)[name])
    for name in settings.beams:
        beam = setup.beams[name]
        sources[f"beams.{name}"] = beam.power
        if beam.voltage:
            sources[f"beams.{name}.voltage"] = _optional_by_default(beam.voltage)
    sources |= {f"icrf.{name}": antenna.power for name, antenna in setup.icrf.items()}
    sources |= {f"ech.{name}": power for name, power in setup.ech.items()}
    return sources


def _diagnostic_sources(quantity: str, name: str, diagnostic: Diagnostic) -> dict[str, Source]:
    values = diagnostic.values if quantity.startswith("electron") else _optional_by_default(diagnostic.values)
    sources = {}
    for part, signal_name in part_names(quantity, name, diagnostic).items():
        source: Source = getattr(diagnostic, part)
        beside_values = {"axes": 0, "time_base": None, "optional": values.optional or source.optional}
        sources[signal_name] = values if part == "values" else source.model_copy(update=beside_values)
    return sources


def _optional_by_default(source: Source) -> Source:
    """For an input with a fallback, unless the facility file says `optional = false`."""
    return source if "optional" in source.model_fields_set else source.model_copy(update={"optional": True})
