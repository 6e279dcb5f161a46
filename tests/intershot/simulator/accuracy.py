"""Prints the errors that docs/simulator.md states: `python -m tests.intershot.simulator.accuracy SHOTS`."""

import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from intershot.simulator.tokamak.machine import Tokamak
from tests.chain import analyse
from tests.intershot.simulator.errors import energy_errors, errors_from_truth


def report(shots, efit_engine=None):
    tokamak, errors = Tokamak(), defaultdict(list)
    for shot in islice(tokamak.shot_numbers(), shots):
        with TemporaryDirectory() as folder:
            efit01 = analyse(tokamak, shot, "efit01", Path(folder), efit_engine)
            transp = analyse(tokamak, shot, "transp", Path(folder), upstream={"efit01": efit01})
        print(shot, efit01.quality["slices"], "slices", *efit01.shortfalls, *transp.shortfalls)
        truth = tokamak.truth(shot)
        for name, values in (
            errors_from_truth(efit01.nodes, truth) | energy_errors(transp.nodes, truth)
        ).items():
            errors[name].extend(values)
    for name, values in errors.items():
        print(f"{name:12} median {np.median(values):.2f}  worst {np.max(values):.2f}  of {len(values)}")


if __name__ == "__main__":
    report(int(sys.argv[1]))
