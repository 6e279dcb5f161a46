"""What to show of an equilibrium."""

from codes.display import Display, FluxMap
from codes.efit.tree import A, G

DISPLAY = Display(
    plots={
        "Plasma current": f"{A}:IPMHD",
        "Stored energy": f"{A}:WMHD",
        "q95": f"{A}:Q95",
        "Normalised β": f"{A}:BETAN",
        "Internal inductance": f"{A}:LI",
        "Poloidal β": f"{A}:BETAP",
        "Elongation": f"{A}:KAPPA",
        "χ²": f"{A}:CHISQ",
        "Safety factor": f"{G}:QPSI",
        "Pressure": f"{G}:PRES",
        "p′": f"{G}:PPRIME",
        "FF′": f"{G}:FFPRIM",
    },
    radius="normalised flux",
    flux_map=FluxMap(
        flux=f"{G}:PSIRZ",
        axis_flux=f"{G}:SSIMAG",
        boundary_flux=f"{G}:SSIBRY",
        axis_r=f"{G}:RMAXIS",
        axis_z=f"{G}:ZMAXIS",
        boundary_r=f"{G}:RBBBS",
        boundary_z=f"{G}:ZBBBS",
        wall=f"{G}:LIM",
    ),
    quality={
        "chi_squared_median": "χ², median",
        "chi_squared_max": "χ², largest",
        "slices": "Slices fitted",
        "slices_failed": "Slices failed",
        "failed_times_ms": "Failed at (ms)",
        "slices_without_plasma": "Slices without plasma",
        "first_ms": "First slice (ms)",
        "last_ms": "Last slice (ms)",
        "dropped_channels": "Channels dropped",
        "efit_flags": "Error flag: slices with it",
    },
)
