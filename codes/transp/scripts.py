"""The shell script of one window, for each way of running an engine."""

import shlex
from pathlib import PurePosixPath
from string import Template

from codes.protocol import Engine, RunContext
from codes.transp.windows import Window
from connectors.errors import NeedsPersonError

OPEN_ENGINE = "intershot-powerbalance"
_EXPORT = "intershot-export-inputs"
_OPTIONS = {"profile", "image", "device", "year", "export"}

# The steps and variables are those with which MITIM (pabloprf/MITIM-fusion) drives PPPL's container.
_CONTAINER = Template("""\
export WORKDIR=./ RESULTDIR="$$PWD/results/" DATADIR="$$PWD/data/" TMPDIR_TR="$$PWD/tmp/"
export NPROCS="$${NPROCS:-1}"
mkdir -p results data tmp
export -p | grep -E '^[a-z -]+ (WORKDIR|RESULTDIR|DATADIR|TMPDIR_TR|N[A-Z0-9_]*PROCS)=' >transp-bashrc
app() {
    step=$$1
    shift
    $runtime --app "$$step" $image "$$@" >"$$step.log" 2>&1
    status=$$?
    cat "$$step.log"
    [ "$$status" -eq 0 ] || { echo "The step $$step ended with status $$status."; exit "$$status"; }
}
printf '00\\nY\\nIntershot\\nx\\n' >answers
app pretr $device $run_id <answers
app trdat $device $run_id w q
if sed 's/????//g' trdat.log | grep -q '?'; then echo "The step trdat refused the inputs."; exit 1; fi
app link $run_id
app transp $run_id
grep -q -e 'TERMINATE THE RUN (NORMAL EXIT)' -e 'Finished TRANSP run app' transp.log || exit 1
app trlook $device $run_id
app finishup $run_id
[ -f $run_id.CDF ] || mv results/$device.00/$run_id.CDF .
""")


def check_options(engine: Engine) -> None:
    remedy = "Correct the site's engine for transp in the facility file."
    if unknown := set(engine.options) - _OPTIONS:
        raise NeedsPersonError(f"TRANSP's engine has no option {min(unknown)!r}", remedy)
    if (profile := engine.options.get("profile", "command")) not in ("command", "container"):
        raise NeedsPersonError(f"TRANSP's profile is command or container, not {profile!r}", remedy)
    if profile == "container" and not engine.options.get("image"):
        raise NeedsPersonError("TRANSP's container profile needs the option image", remedy)


def engine_script(engine: Engine, run_id: str, device: str) -> str:
    if engine.options.get("profile") == "container":
        runtime = shlex.join(engine.command or ("singularity", "run"))
        image = shlex.quote(engine.options["image"])
        return _CONTAINER.substitute(runtime=runtime, image=image, device=device, run_id=run_id)
    return shlex.join([*(engine.command or [OPEN_ENGINE]), run_id]) + "\n"


def export_command(context: RunContext, run_id: str, window: Window) -> str:
    """The step that turns the inputs in MDSplus into the bundle that would otherwise be shipped."""
    program = PurePosixPath((context.engine.command or [OPEN_ENGINE])[0])
    beside_engine = str(program.with_name(_EXPORT)) if program.name == OPEN_ENGINE else _EXPORT
    command = shlex.split(context.engine.options.get("export", "")) or [beside_engine]
    arguments = [context.server, context.tree, str(context.pulse), run_id]
    return shlex.join([*command, *arguments, f"--start={window.start_s}", f"--end={window.end_s}"])
