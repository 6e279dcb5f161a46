"""Slices one after another: a k-file in, and its files or the reason for having none out."""

import traceback
from pathlib import Path

import numpy as np

from codes.efit.engine.checks import failed_checks, last_flag
from codes.efit.engine.errors import InputError, NoEquilibriumError
from codes.efit.engine.library import Library
from codes.efit.engine.options import main_group
from codes.efit.engine.output import slice_files
from codes.efit.engine.problem import pose
from codes.efit.engine.quantities import measure
from codes.efit.engine.reconstruct import reconstruct
from codes.efit.engine.request import Request
from codes.efit.formats.kfile import read_kfile
from codes.namelist import Namelists
from connectors.errors import IntershotError


def run_batch(request: Request, version: str) -> None:
    """A file that cannot be written ends the batch with an OSError, since that is no fault of its slice."""
    library = Library(request.link, *request.grid)
    for name in request.kfiles:
        log, files = _Log(name), {}
        try:
            kfile = read_kfile(Path(name).read_bytes())
            kfile["in1"] |= request.overrides
            log.identify(kfile)
            with np.errstate(over="raise", divide="raise", invalid="raise"):
                files = _solve(kfile, library, log, version)
        except NoEquilibriumError as error:
            log.report("ERROR", "bound", str(error))
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            log.report("ERROR", "fit", f"The iteration broke down: {error}")
        except (IntershotError, OSError) as error:
            log.report("ERROR", "data_input", str(error))
        except Exception as error:
            # A fault of ours in one slice must not cost the shot its others.
            log.report("ERROR", "fit", f"The engine failed: {error!r}")
            traceback.print_exc()
        log.flush()
        _write(files)


class _Log:
    """A slice's lines, in the forms that readers of EFIT's log know."""

    def __init__(self, name: str) -> None:
        self._lines: list[str] = []
        self._time_ms, self._subject = 0, name

    def identify(self, kfile: Namelists) -> None:
        shot, time_ms = (main_group(kfile).get(key) for key in ("ishot", "itime"))
        if isinstance(time_ms, int):
            self._time_ms, self._subject = time_ms, f"shot {shot}, {self._subject}"

    def report(self, level: str, stage: str, message: str) -> None:
        self.add(f"{level} in {stage} at r=  0, t={self._time_ms:6d}: {message} ({self._subject})")

    def progress(self, message: str) -> None:
        self.add(f" r=  0 t={self._time_ms:6d} {message}")

    def add(self, line: str) -> None:
        self._lines.append(line)

    def flush(self) -> None:
        print(*self._lines, sep="\n", flush=True)


def _solve(kfile: Namelists, library: Library, log: _Log, version: str) -> dict[str, bytes]:
    problem = pose(kfile, library)
    options = problem.options
    if problem.is_vacuum and options["req_valid"]:
        raise InputError("There is no plasma, and REQ_VALID asks for one")
    equilibrium = reconstruct(problem)
    quantities = measure(equilibrium)
    scalars = quantities.scalars
    log.progress(
        f"it={len(equilibrium.steps):3d} chi2={scalars['chisq']:.2E} zm={scalars['zm'] / 100:9.2E} "
        f"err={scalars['error']:.3E} {quantities.limloc}"
    )
    if not equilibrium.has_converged:
        log.report("WARNING", "fit", "not converged, reached max iterations")
    failures = failed_checks(equilibrium, scalars)
    if failures:
        stamp = f"{options['ishot']:7d} {options['itime']:5d}. msec."
        log.add(f"  Failed to reach fit/convergence criteria, shot {stamp}")
    for number, cause in failures.items():
        log.add(f"     Failure #{number}, {cause}")
    lflag = last_flag(failures, options["ierchk"])
    if lflag and options["ierchk"] > 1:
        raise InputError(f"IERCHK = {options['ierchk']} withholds a fit that fails check #{lflag}")
    return slice_files(equilibrium, quantities, lflag, version)


def _write(files: dict[str, bytes]) -> None:
    """Each is whole from the moment that it has its name."""
    drafts = {Path(f".{name}.part"): Path(name) for name in files}
    for draft, content in zip(drafts, files.values(), strict=True):
        draft.write_bytes(content)
    for draft, path in drafts.items():
        draft.replace(path)
