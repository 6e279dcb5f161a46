"""Small made-up shots, DIII-D's shot as waveforms, and a way to run pieces as a site would."""

import json
import os
import subprocess

import numpy as np

from codes.efit.code import Efit
from codes.efit.formats.kfile import read_kfile
from codes.efit.setup import EfitSetup
from codes.errors import FormatError
from codes.protocol import Engine, PieceOutput, RunContext
from connectors.signals import Signal

SHOT = 186610
TIME_MS = np.arange(-200.0, 1300.0)
PULSE = np.interp(TIME_MS, [0, 200, 800, 1000], [0, 1, 1.2, 0])


def waveform(values, units, time_ms=TIME_MS):
    return Signal(np.asarray(values), units, (Signal(np.asarray(time_ms), "ms"),))


def small_setup(**changes):
    lists = {"probes": ["p1", "p2", "p3"], "flux_loops": ["l1", "l2"], "f_coils": ["f1"], "e_coils": ["e1"]}
    setup = {kind: {"source": "\\{name}", "channels": names} for kind, names in lists.items()}
    for kind in lists.keys() & changes.keys():
        changes[kind] = setup[kind] | changes[kind]
    return setup | {"current": "\\ip", "field": "\\bt", "field_radius_m": 1.7} | changes


def small_signals(**changes):
    sizes = {"current": (1e6, "A"), "field": (2, "T"), "f1": (1e4, "A"), "e1": (2e4, "A")}
    sizes |= {
        "p1": (0.1, "T"),
        "p2": (0.2, "T"),
        "p3": (0.3, "T"),
        "l1": (0.4, "Wb/rad"),
        "l2": (0.5, "Wb/rad"),
    }
    return {name: waveform(size * PULSE, units) for name, (size, units) in sizes.items()} | changes


def prepare(setup, signals, engine=None, slots=1, **settings):
    code = Efit(EfitSetup.model_validate(setup))
    engine = engine or Engine(name="EFIT", command=("efit",))
    context = RunContext("test", SHOT, engine, slots, range, "EFIT01", None, "127.0.0.1:8000")
    return code, code.prepare(context, code.settings_model()(**settings), signals)


def kfiles(plan):
    """Each slice's groups, by file name."""
    files = {name: content for piece in plan.pieces for name, content in piece.files.items()}
    return {name: read_kfile(content) for name, content in files.items() if name.startswith("k")}


def measured_shot(folder):
    """The set-up, signals and times that a folder's k-files hold. The first serves as the snap file."""
    paths = sorted(folder.glob("k*"))
    slices = [read_kfile(path.read_bytes())["in1"] for path in paths]
    times_ms = [in1["itime"] for in1 in slices]
    setup = {"field_radius_m": slices[0]["rcentr"], "snaps": {"own": paths[0]}}
    signals = {}
    for name, key, units in [
        ("current", "plasma", "A"),
        ("field", "btor", "T"),
        ("reference_flux", "siref", "Wb/rad"),
    ]:
        setup[name], signals[name] = f"\\{name}", waveform([in1[key] for in1 in slices], units, times_ms)
    for kind, key, counted, units in [
        ("probes", "expmp2", "fwtmp2", "T"),
        ("flux_loops", "coils", "fwtsi", "Wb/rad"),
        ("f_coils", "brsp", "fwtfc", "A"),
        ("e_coils", "ecurrt", "fwtec", "A"),
    ]:
        names = [f"{key}{number}" for number in range(len(slices[0][counted]))]
        setup[kind] = {"source": "\\{name}", "channels": names}
        for index, name in enumerate(names):
            signals[name] = waveform([in1[key][index] for in1 in slices], units, times_ms)
    return setup, signals, times_ms


def parse(code, name, content):
    try:
        return code.parse(name, content)
    except FormatError as error:
        return error


def execute(code, plan, engine, folder):
    outputs = {}
    for piece in plan.pieces:
        home = folder / piece.name
        home.mkdir(parents=True)
        for name, content in piece.files.items():
            (home / name).write_bytes(content)
        ended = subprocess.run(
            ["sh", "-c", f"exec 2>&1\n{piece.script}"],
            cwd=home,
            env=os.environ | engine.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        written = [name for group in piece.outputs for name in group if (home / name).exists()]
        files = {name: parse(code, name, (home / name).read_bytes()) for name in written}
        outputs[piece.name] = PieceOutput(ended.returncode, ended.stdout, files)
    return code.assemble(json.loads(json.dumps(plan.notes, allow_nan=False)), outputs)
