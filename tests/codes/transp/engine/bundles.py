"""Bundles for the engine's tests: a circular plasma with known answers, and the MAST run's own inputs."""

import numpy as np

from codes.transp.engine.analysis import analyse
from codes.transp.engine.bundle import Bundle
from codes.transp.engine.output import to_cdf
from codes.transp.formats.namelist import Namelist, format_namelist
from codes.transp.formats.ufile import Quantity, Ufile, format_ufile

MAJOR_M, MINOR_M, FIELD_T, CURRENT_A = 1.7, 0.6, 2.0, 1e6
TIMES_S = np.linspace(0, 2, 201)
RHO = np.linspace(0, 1, 41)
THETA = np.linspace(0, 2 * np.pi, 65)


class Inputs:
    """A namelist and ufiles, which a test changes before it runs them."""

    def __init__(self, **values):
        self.values = {"nshot": 7, "aplasm": 2.0, "backz": 1.0, "xzimp": 6.0, "aimp": 12.0} | values
        self.updates = {}
        self.ufiles = {}

    def add(self, trigraph, units, values, times_s, *axes, scalars=()):
        labelled = (Quantity("Time", "seconds", times_s), *(Quantity("x", "", axis) for axis in axes))
        values = np.broadcast_to(values, [len(axis.values) for axis in labelled])
        self.ufiles[trigraph] = Ufile(7, "TEST", labelled, Quantity(trigraph, units, values), scalars)
        key = trigraph.lower()
        self.values |= {f"pre{key}": "T", f"ext{key}": trigraph, f"nri{key}": -5}
        return self

    def without(self, *trigraphs):
        for trigraph in trigraphs:
            del self.ufiles[trigraph], self.values[f"ext{trigraph.lower()}"]
        return self

    def write(self, folder, **values):
        folder.mkdir(exist_ok=True)
        for trigraph, ufile in self.ufiles.items():
            (folder / f"T7.{trigraph}").write_bytes(format_ufile(ufile))
        path = folder / "7A01TR.DAT"
        path.write_text(format_namelist(Namelist(self.values | values, self.updates)))
        return path

    def run(self, folder, **values):
        return to_cdf(analyse(Bundle(self.write(folder, **values))), "7A01")


def circular():
    """Concentric circles whose radius is proportional to rho."""
    inputs = Inputs(tinit=0.5, ftime=0.6, sedit=0.02, nzones=40, xzeffi=2.0)
    ends_s, radius = TIMES_S[[0, -1]], MINOR_M * RHO
    inputs.add("RFS", "m", MAJOR_M + np.outer(np.cos(THETA), radius), ends_s, THETA, RHO)
    inputs.add("ZFS", "m", np.outer(np.sin(THETA), radius), ends_s, THETA, RHO)
    inputs.add("CUR", "Amps", CURRENT_A, ends_s).add("RBZ", "T.cm", 100 * MAJOR_M * FIELD_T, ends_s)
    inputs.add("QPR", "", 1 + 1.5 * RHO**2, ends_s, RHO)
    inputs.add("NER", "cm**-3", 4e13, ends_s, RHO)
    inputs.add("TER", "eV", 100 + 2000 * (1 - RHO**2), ends_s, RHO)
    return inputs.add("TI2", "eV", 100 + 1500 * (1 - RHO**2), ends_s, RHO)


def with_beam(inputs, power_w, times_s=TIMES_S):
    on = np.broadcast_to(power_w, times_s.shape) > 0
    inputs.add(
        "NB2", "", np.column_stack([power_w * on, 8e4 * on, 0.55 * on, 0.3 * on]), times_s, np.arange(1.0, 5)
    )
    inputs.values |= {"nlbeam": True, "nlbdat": True, "nbeam": 1, "rtcena": [130.0]}
    return inputs


def integral(cdf, *names):
    return sum((cdf[name].astype(float) * cdf["DVOL"]).sum(axis=1) for name in names)


def moments_cm(cdf):
    """A CDF's surfaces as [time, surface, term, harmonic], with the axis as the first surface."""
    moments = np.zeros((*cdf["XB"].shape, 4, 17))
    for term, stem in enumerate(("RMC", "RMS", "YMC", "YMS")):
        for harmonic in range(17):
            if (name := f"{stem}{harmonic:02d}") in cdf:
                moments[:, :, term, harmonic] = cdf[name]
    axis = np.zeros_like(moments[:, :1])
    axis[:, 0, 0, 0], axis[:, 0, 2, 0] = cdf["RAXIS"], cdf["YAXIS"]
    return np.concatenate([axis, moments], axis=1)


def mast(cdf):
    """The inputs that the run's CDF records, at its times. It does not record the beam lines."""
    times_s, x, xb = cdf["TIME3"].astype(float), cdf["X"][0], cdf["XB"][0]
    inputs = Inputs(tinit=0.1442, ftime=0.2182, sedit=0.001, nzones=50, nlzfi2=True)
    moments, phase = moments_cm(cdf), np.outer(np.arange(17), THETA)
    for trigraph, term in (("RFS", 0), ("ZFS", 2)):
        points = moments[:, :, term] @ np.cos(phase) + moments[:, :, term + 1] @ np.sin(phase)
        inputs.add(trigraph, "cm", points.swapaxes(1, 2), times_s, THETA, np.append(0, xb))
    for trigraph, name, units in (("CUR", "PCUR", "A"), ("RBZ", "BZXR", "T.cm"), ("TRF", "TFLUX", "Wb")):
        inputs.add(trigraph, units, cdf[name], times_s)
    for trigraph, name in {"NER": "NE", "TER": "TE", "TI2": "TI", "ZF2": "ZEFFP", "BOL": "PRAD"}.items():
        inputs.add(trigraph, "", cdf[name], times_s, x)
    inputs.add("QPR", "", cdf["Q"], times_s, xb)

    # Deposited atoms stand in for injected ones, since hardly any shine through.
    atoms = np.array([[integral(cdf, f"BDEP0{beam}_E{part}").sum() for beam in (1, 2)] for part in (1, 2, 3)])
    columns = [cdf["PINJ01"], cdf["PINJ02"], cdf["EINJ01_E1"], cdf["EINJ02_E1"]]
    columns += [np.full(len(times_s), share) for share in (atoms / atoms.sum(axis=0))[:2].ravel()]
    inputs.add("NB2", "", np.column_stack(columns), times_s, np.arange(1.0, 9))
    inputs.values |= {"nlbeam": True, "nbeam": 2, "rtcena": [70.0, 70.0]}
    return inputs
