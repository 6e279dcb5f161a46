"""The `intershot-equilibrium` command."""

import os
import sys
from importlib.metadata import version

from connectors.errors import IntershotError

USAGE = """\
usage: intershot-equilibrium WIDTH [HEIGHT]

Reconstructs equilibria from magnetics on a grid of that size, with EFIT's files and conventions.
Give 2, the number of k-files and their names on standard input, one a line, or list them in efit.input.
The variable link_efit names the machine's folder, with lim.dat and green/<first shot>/mhdin.dat."""


def main() -> int:
    """Like EFIT, this exits with 0 when slices fail: the log and the files say which did."""
    release = version("intershot")
    print(f"intershot-equilibrium {release}", flush=True)
    arguments = sys.argv[1:]
    if {"-h", "--help"} & set(arguments):
        print(USAGE)
    if {"-h", "--help", "--version"} & set(arguments):
        return 0
    # Pieces run side by side, a core each. BLAS reads this when numpy is imported.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
    from codes.efit.engine.batch import run_batch
    from codes.efit.engine.request import read_request

    try:
        run_batch(read_request(arguments), release)
    except (IntershotError, OSError) as error:
        print(f"ERROR in efit at r=  0, t=     0: {error}")
        return 2
    return 0
