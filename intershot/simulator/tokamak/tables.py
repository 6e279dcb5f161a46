"""The machine's geometry as a `link_efit` folder, from which efund or our engine makes Green tables."""

from pathlib import Path

import f90nml
import numpy as np

from intershot.simulator.tokamak import design


def write_tables(folder: Path) -> None:
    green = folder / "green" / "0"
    green.mkdir(parents=True, exist_ok=True)
    _geometry().write(green / "mhdin.dat", force=True)
    corners = "".join(f"{r_m:14.6E}{z_m:14.6E}\n" for r_m, z_m in design.LIMITER_M)
    (folder / "lim.dat").write_text(f"{0:7}{len(design.LIMITER_M):14}\n{corners}", encoding="ascii")


def _geometry() -> f90nml.Namelist:
    coils, solenoid = design.SHAPING_COILS, design.SOLENOID
    sizes = {
        "device": design.NAME,
        "nfcoil": len(coils),
        "nfsum": len(coils),
        "nsilop": len(design.LOOPS),
        "magpri": len(design.PROBES),
        "necoil": len(solenoid.packs),
        "nesum": 1,
        "nvesel": 0,
        "nvsum": 0,
        "nacoil": 0,
    }
    grid = {"rleft": 0.87, "rright": 2.17, "zbotto": -1.3, "ztop": 1.3}
    responses = {"igrid": 1, "ifcoil": 1, "islpfc": 1, "iecoil": 1, "ivesel": 0, "iacoil": 0, "nsmp2": 5}
    columns = {
        **dict(zip(("rf", "zf", "wf", "hf"), np.transpose([coil.packs[0] for coil in coils]), strict=True)),
        "af": [0.0] * len(coils),
        "af2": [0.0] * len(coils),
        "fcid": range(1, len(coils) + 1),
        "fcturn": [1.0] * len(coils),
        "turnfc": [float(coil.turns_per_pack) for coil in coils],
        **dict(zip(("re", "ze", "we", "he"), np.transpose(solenoid.packs), strict=True)),
        "ecid": [1] * len(solenoid.packs),
        "ecturn": [float(solenoid.turns_per_pack)] * len(solenoid.packs),
        "rsi": design.LOOP_R_M,
        "zsi": design.LOOP_Z_M,
        "xmp2": design.PROBE_R_M,
        "ymp2": design.PROBE_Z_M,
        "amp2": np.degrees(design.PROBE_ANGLE_RAD),
        "smp2": [design.PROBE_LENGTH_M] * len(design.PROBES),
    }
    parts = {name: np.round(column, 6).tolist() for name, column in columns.items()}
    names = {"lpname": list(design.LOOPS), "mpnam2": list(design.PROBES)}
    return f90nml.Namelist([("machinein", sizes), ("in5", grid | responses), ("in3", parts | names)])
