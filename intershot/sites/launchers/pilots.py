"""Pilots: batch jobs that only hold their nodes, so that srun can start our jobs in them at once."""

import shlex
from contextlib import suppress

from connectors import slurm
from connectors.errors import PermanentError
from intershot.sites.job import JobCancelledError, Pilot
from intershot.sites.launchers import batch, once
from intershot.sites.place import LOG, PILOTS, RunFolder

_BEAT_S = 5
_STEP_START_S = 5

# `held` is the pilot's heartbeat, so nobody need ask Slurm about a healthy one. Its environment is saved for
# the steps, which then need not load modules.
_HOLD = """
cd {folder} && mkdir claimed || exit
{claim}
start=$(date +%s)
beat() {{
    echo held $start "$(date +%s)" "$SLURM_JOB_NUM_NODES" {wall_time_s} > held.new && mv held.new held
}}
trap 'beat; true > ended; exit' TERM
(unset $(env | sed -n 's/^\\(SLURM[A-Z_]*\\)=.*/\\1/p'); sh -c 'export -p') > environment || exit
until {is_cancelled} || [ ! -d {folder} ]; do
    beat
    sleep {beat_s} & wait $!
done
true > ended
"""

# Opens a step whose shell takes its order on stdin. Its folder is inside the job's, or is moved there.
_OPEN_STEP = f"""
open_step() {{
    trap '' HUP
    srun --jobid="$1" --overlap --nodes=1 --ntasks=1 --whole --immediate={_STEP_START_S} --chdir=/ \\
        sh > log 2>&1
    rm -f ready
    cat log >> ../{LOG}
    [ ! -e won ] || true > ../step.ended
    true > over
}}
"""

# A healthy pilot is also given a spare step, which saves the next job from this host srun's time.
_LOOK = """
now=$(date +%s) beaten=0 asked=0 spare=spare.$(uname -n)
echo now $now
{is_cancelled} && echo ended
cd {folder} || {{ echo ended; exit; }}
read -r id < job.id && echo id "$id"
cat held && read -r _ _ beaten _ < held
[ -e ended ] && echo ended && exit
[ -n "$id" ] || exit
if [ $((now - beaten)) -le {stale_s} ]; then
    ! {is_cancelled} && mkdir "$spare" && cd "$spare" && mkfifo order || exit
    (exec <> order; true > ready; open_step "$id") > /dev/null 2>&1 &
    exit
fi
read -r asked < asked
if [ $((now - asked)) -ge {poll_s} ]; then
    echo $now > asked
    {{ {report} }} > report.$$ && mv report.$$ report
fi
cat report
"""

# Whichever of the step and the launch makes the folder fence.N decides whether the step runs the job.
_STEP = """
mkdir fence.$1 || exit
true > step.$1/won
echo "$SLURM_JOB_ID.$SLURM_STEP_ID" > job.id
. {pilot}/environment
"""

_START = """
if [ -s {pilot}/held ] && [ ! -e {pilot}/ended ] && ! {released} && read -r id < {pilot}/job.id; then
    spare={pilot}/spare.$(uname -n)
    order={enter}" && exec sh $script $n >> {log} 2>&1 < /dev/null; exit"
    if [ -e "$spare/ready" ] && mv "$spare" step.$n; then
        printf '%s\\n' "$order" 1<> step.$n/order
    else
        mkdir step.$n
        (cd step.$n && printf '%s\\n' "$order" | open_step "$id") > /dev/null 2>&1 &
    fi
    until=$(($(date +%s) + {start_s})) naps=0
    while [ ! -s job.id ] && [ ! -e step.$n/over ]; do
        sleep 0.01 || sleep 1
        naps=$((naps + 1))
        [ $((naps % 20)) != 0 ] || [ "$(date +%s)" -le $until ] || break
    done
fi
[ -s job.id ] || ! mkdir fence.$n || true > submit.$n.void
"""


class Pilots:
    def __init__(self, commands: batch.Batch, root: str, poll_s: float) -> None:
        self._batch = commands
        self._root = f"{root}/{PILOTS}"
        self._poll_s = poll_s

    def request(self, name: str, allocation: slurm.Allocation, slots: int, wall_time_s: int) -> None:
        folder = RunFolder(self._root, name)
        body = _HOLD.format(
            folder=folder.quoted,
            claim=batch.CLAIM,
            wall_time_s=wall_time_s,
            is_cancelled=folder.is_cancelled,
            beat_s=_BEAT_S,
        )
        self._batch.run(f"mkdir -p {folder.quoted}").checked("Making the pilot's folder")
        script = allocation.batch_script(name, f"{folder.path}/{LOG}", slots, body, wall_time_s)
        try:
            with suppress(JobCancelledError):
                self._batch.submit(folder, script)
        except slurm.RefusedError as error:  # The site is not sick for that: batch jobs may be welcome.
            raise PermanentError(f"There can be no pilot. {error}") from error

    def look(self, name: str, wall_time_s: int) -> Pilot:
        folder = RunFolder(self._root, name)
        answer = self._batch.run(
            _OPEN_STEP
            + _LOOK.format(
                folder=folder.quoted,
                is_cancelled=folder.is_cancelled,
                stale_s=3 * _BEAT_S,
                poll_s=round(self._poll_s),
                report=slurm.report_script("$id"),
            )
        ).text
        facts = {key: values for key, *values in map(str.split, filter(str.strip, answer.splitlines()))}
        job_id = "".join(facts.get("id", ()))
        report = slurm.read_report(answer)
        ended = "ended" in facts or bool(report and report.state.ending)
        if "held" not in facts:
            return Pilot("ended", job_id) if ended else Pilot("queued", job_id, seconds_left=wall_time_s)
        start, beaten, nodes, wall_time_s = map(int, facts["held"])
        if ended:
            return Pilot("ended", job_id, nodes, beaten - start)
        held_s = max(beaten, int(facts["now"][0])) - start
        return Pilot("running", job_id, nodes, held_s, max(0, wall_time_s - held_s))

    def release(self, name: str) -> None:
        self._batch.cancel(RunFolder(self._root, name))
        self._batch.run(once.forget_old_marks(self._root.removesuffix(f"/{PILOTS}")))

    def start_in(self, name: str, folder: RunFolder) -> str:
        """Start the folder's job as a step, and give its id. Without an id, a batch job may be submitted."""
        pilot = RunFolder(self._root, name)
        script = _STEP.format(pilot=pilot.quoted) + folder.start_script()
        command = _OPEN_STEP + _START.format(
            pilot=pilot.quoted,
            released=pilot.is_cancelled,
            enter=shlex.quote(f"cd {folder.quoted}"),
            start_s=_STEP_START_S,
            log=LOG,
        )
        return once.submit(self._batch, folder, script, command).job_id
