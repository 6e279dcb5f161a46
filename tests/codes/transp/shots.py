"""A shot known in closed form, and the steps of a run around the `transp` code.

Its flux surfaces are nested ellipses with a uniform q, so rho is the radius over the minor radius.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from codes.errors import FormatError
from codes.protocol import Engine, PieceOutput, RunContext
from codes.transp.code import Transp
from codes.transp.formats.namelist import parse_namelist
from codes.transp.formats.ufile import parse_ufile
from codes.transp.setup import TranspSetup
from connectors.signals import Signal

R0, MINOR, KAPPA, Q, FIELD, CURRENT, FLUX = 1.7, 0.55, 1.6, 2.0, 2.0, 1.2e6, 0.25
VOLUME = 2 * np.pi**2 * R0 * MINOR**2 * KAPPA
TIMES = np.arange(0.1, 4.0001, 0.02)
CHANNEL_R, CHANNEL_Z = np.linspace(1.72, 2.3, 32), np.linspace(0.0, 0.1, 32)
CHANNEL_RHO = np.hypot(CHANNEL_R - R0, CHANNEL_Z / KAPPA) / MINOR
ENGINE = Engine(name="site engine", command=(str(Path(sys.executable).with_name("intershot-powerbalance")),))


def density_m3(rho, time_s):
    return 5e19 * (1 + 0.05 * time_s) * (1 - 0.7 * rho**2)


def temperature_ev(rho, time_s):
    return (1 + 0.1 * np.sin(2 * time_s)) * (2500 * np.clip(1 - rho**2, 0, None) ** 2 + 100)


def thermal_energy_j(time_s, zeff=1.8):
    rho = np.linspace(0, 1, 2001)
    ions = 1 - (zeff - 1) / 6
    pressure_pa = 1.602e-19 * density_m3(rho, time_s) * temperature_ev(rho, time_s) * (1 + 1.2 * ions)
    return 1.5 * VOLUME * np.trapezoid(pressure_pa, rho**2)


def setup_table(**changes):
    def diagnostic(node):
        return {"values": node, "r": "r", "z": "z"}

    return {
        "equilibrium": "efit01",
        "loop_voltage": "vloop",
        "electron_density": {"thomson": diagnostic("ne")},
        "electron_temperature": {"thomson": diagnostic("te")},
        "ion_temperature": {"cer": diagnostic("ti")},
        "rotation": {"cer": diagnostic("omega")},
        "zeff": {"brems": {"values": "zeff"}},
        "radiation": {"bolometer": {"values": "prad"}},
        "beams": {
            name: {"power": name, "energy_kev": 80, "tangency_radius_m": 1.2, "co_current": True}
            for name in ("left", "right")
        },
    } | changes


def equilibrium_signals(current_sign=1, field_sign=1, flux_sign=1, times_s=TIMES):
    r, z, ones = np.linspace(0.9, 2.5, 65), np.linspace(-1.3, 1.3, 65), np.ones(len(times_s))
    shape = ((r - R0) ** 2 + (z[:, None] / KAPPA) ** 2) / MINOR**2
    edge = flux_sign * 0.8 / (2 * np.pi) * times_s
    angle, psin = np.linspace(0, 2 * np.pi, 90), np.linspace(0, 1, 65)
    nodes = {
        "GTIME": (1e3 * times_s, "ms"),
        "R": (r, "m"),
        "Z": (z, "m"),
        "PSIRZ": (edge[:, None, None] + flux_sign * FLUX * (shape - 1), "Wb/rad"),
        "SSIMAG": (edge - flux_sign * FLUX, "Wb/rad"),
        "SSIBRY": (edge, "Wb/rad"),
        "RMAXIS": (R0 * ones, "m"),
        "ZMAXIS": (0 * ones, "m"),
        "CPASMA": (current_sign * CURRENT * ones, "A"),
        "BCENTR": (field_sign * FIELD * ones, "T"),
        "RZERO": (R0 * ones, "m"),
        "NBBBS": (90 * ones, "1"),
        "QPSI": (np.outer(ones, Q * np.ones(65)), "1"),
        "FPOL": (np.outer(ones, field_sign * FIELD * R0 * np.ones(65)), "T m"),
        "PRES": (np.outer(ones, 5e4 * (1 - psin) ** 2), "Pa"),
        "RBBBS": (np.outer(ones, np.append(R0 + MINOR * np.cos(angle), [0, 0])), "m"),
        "ZBBBS": (np.outer(ones, np.append(KAPPA * MINOR * np.sin(angle), [0, 0])), "m"),
        "LIM": (np.array([[1, -1.2], [2.4, -1.2], [2.4, 1.2], [1, 1.2], [1, -1.2]]), "m"),
    }
    signals = {f"efit01 {name}": Signal(*node) for name, node in nodes.items()}
    energy_j = np.array([thermal_energy_j(time_s) for time_s in times_s])
    return signals | {"efit01 WMHD": Signal(energy_j, "J", (Signal(1e3 * times_s, "ms"),))}


def shot_signals(noise=0.0, beam_switches_s=(0.5, 1.5, 2.5, 3.5), **equilibrium):
    """By the names that `setup_table` gives them. Each beam switches on and off once."""
    random = np.random.default_rng(1)
    slow, fast = np.arange(0.05, 4.1, 0.01), np.arange(0, 4.2, 0.001)
    rho = CHANNEL_RHO[:, None]
    profiles = {
        "electron_density.thomson": (density_m3(rho, slow), "m^-3"),
        "electron_temperature.thomson": (temperature_ev(rho, slow), "eV"),
        "ion_temperature.cer": (1.2e-3 * temperature_ev(rho, slow), "keV"),
        "rotation.cer": (50 * (1.1 - rho**2) + 0 * slow, "krad/s"),
    }
    signals = equilibrium_signals(**equilibrium)
    for name, (values, units) in profiles.items():
        signals[name] = Signal(random.normal(values, noise * abs(values)), units, (Signal(1e3 * slow, "ms"),))
        signals |= {f"{name}.r": Signal(CHANNEL_R, "m"), f"{name}.z": Signal(100 * CHANNEL_Z, "cm")}
    left_on, right_on, left_off, right_off = beam_switches_s
    traces = {
        "loop_voltage": (0.8 * equilibrium.get("current_sign", 1), "V"),
        "zeff.brems": (1.8, ""),
        "radiation.bolometer": (400, "kW"),
        "beams.left": (2.0 * ((fast >= left_on) & (fast < left_off)), "MW"),
        "beams.right": (1.5 * ((fast >= right_on) & (fast < right_off)), "MW"),
    }
    for name, (values, units) in traces.items():
        signals[name] = Signal(values * np.ones(len(fast)), units, (Signal(fast, "s"),))
    return signals


def changed(signal, value, start_s=-np.inf, end_s=np.inf, channels=...):
    """The signal with other values between two times."""
    times_s = signal.axes[0].data / (1e3 if signal.axes[0].units == "ms" else 1)
    data = signal.data.copy()
    first, last = np.searchsorted(times_s, [start_s, end_s])
    data[channels, first:last] = value
    return replace(signal, data=data)


class Run:
    """A prepared run, and the rest of its steps in a local folder."""

    def __init__(self, signals=None, setup=None, context=None, **settings):
        self.code = Transp(TranspSetup(**setup_table(**setup or {})))
        chosen = self.code.settings_model()(**settings)
        signals = signals or shot_signals()
        usual = RunContext("Demo-1", 186610, ENGINE, 4, lambda n: range(1, n + 1), "TRANSP", 7, "unused:1")
        fetched = {name: signals[name] for name in self.code.sources(chosen)}
        self.plan = self.code.prepare(replace(usual, **context or {}), chosen, fetched)
        self.shortfalls = self.plan.notes["shortfalls"]

    def _file(self, ending):
        return next(data for name, data in self.plan.pieces[0].files.items() if name.endswith(ending))

    def ufile(self, trigraph):
        """Its function, then its axes."""
        ufile = parse_ufile(self._file(f".{trigraph}"))
        return ufile.function.values, *(axis.values for axis in ufile.axes)

    @property
    def namelist(self):
        return parse_namelist(self._file("TR.DAT").decode()).values

    def execute(self, folder):
        return {piece.name: execute(self.code, piece, folder / piece.name) for piece in self.plan.pieces}

    def assemble(self, outputs):
        return self.code.assemble(json.loads(json.dumps(self.plan.notes, allow_nan=False)), outputs)

    def result(self, folder):
        return self.assemble(self.execute(folder))


def execute(code, piece, folder, environment=None):
    """Do with a piece what a site and the collecting stage do."""
    folder.mkdir(parents=True)
    for name, content in piece.files.items():
        (folder / name).write_bytes(content)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ended = subprocess.run(
        ["sh", "-c", piece.script],
        cwd=folder,
        env=os.environ | {"PATH": path} | (environment or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    files = {}
    for name in (name for group in piece.outputs for name in group if (folder / name).exists()):
        try:
            files[name] = code.parse(name, (folder / name).read_bytes())
        except FormatError as error:
            files[name] = error
    return PieceOutput(ended.returncode, ended.stdout, files)
