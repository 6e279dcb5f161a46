"""What to show of a power balance."""

from codes.display import Display

_PLOTS = {
    "Plasma current": "PCUR",
    "Confinement time": "TAUEA",
    "H98(y,2)": "H98Y2",
    "Beam power": "PINJ",
    "Ohmic power": "POHT",
    "Neutron rate": "NEUTT",
    "Central Te": "TE0",
    "Central Ti": "TI0",
    "Electron temperature": "TE",
    "Ion temperature": "TI",
    "Electron density": "NE",
    "Safety factor": "Q",
    "Electron heat diffusivity": "CONDE",
    "Ion heat diffusivity": "CONDI",
    "Beam heating of electrons": "PBE",
    "Beam heating of ions": "PBI",
}

DISPLAY = Display(
    plots={title: f".TRANSP_OUT:{name}" for title, name in _PLOTS.items()},
    radius="ρ",
    quality={
        "kinetic_over_magnetic_energy": "Kinetic over magnetic stored energy",
        "kinetic_energy_j": "Kinetic stored energy, median (J)",
        "magnetic_energy_j": "Magnetic stored energy, median (J)",
        "first_s": "First time (s)",
        "last_s": "Last time (s)",
        "outliers": "Outliers left out",
        "assumed": "Assumed",
        "template_ufiles_left_out": "Template's ufiles left out",
        "seams": "Seams between windows",
        "overlap_s": "Overlap of windows (s)",
        "run_ids": "Run ids",
    },
)
