"""Starts a job as detached processes on the host that we log in to."""

from typing import ClassVar, Literal

from connectors.config import Config
from connectors.errors import TransientError
from intershot.sites.job import Job
from intershot.sites.launcher import Launcher, Status
from intershot.sites.launchers import once
from intershot.sites.part import SiteContext
from intershot.sites.place import LOG, RunFolder


class DirectConfig(Config):
    """Run on the host that we log in to."""

    needs_ssh: ClassVar[bool] = True

    kind: Literal["direct"] = "direct"
    """The launcher's name."""

    def open(self, site: SiteContext) -> "DirectLauncher":
        return DirectLauncher(site)


# Reads the job's id, which is HOST:PID, and leaves unless this is that host: a name may stand for several.
_ON_ITS_HOST = """
IFS=: read -r host pid 2> /dev/null < {folder}/job.id || {{ echo unlaunched; exit; }}
[ "$host" = "$(uname -n)" ] || {{ echo "elsewhere $host"; exit; }}
"""

# For the same reason the job looks out for its own cancellation.
_WATCH = """
(while sleep 1 && kill -0 $$; do {is_cancelled} && kill -s TERM 0; done) 2> /dev/null &
trap "kill $! 2> /dev/null" EXIT
"""

# Lists "PID PARENT GROUP COMMAND", from /proc where a slim system has no ps.
_PROCESSES = r"""
processes() {
    COLUMNS=500 ps -A -o pid= -o ppid= -o pgid= -o args= 2> /dev/null && return
    for process in /proc/[0-9]*; do
        read -r stat < $process/stat || continue
        set -- ${stat##*) }
        echo "${process#/proc/} $2 $3 $(tr '\0\n' '  ' < $process/cmdline)"
    done 2> /dev/null
}
"""

_STATUS = """
alive() {
    kill -0 "$pid" || return
    { tr '\\0' ' ' < /proc/"$pid"/cmdline || ps -o args= -p "$pid"; } | grep -q "$tag"
} 2> /dev/null
if alive || { sleep 1; alive; }; then echo running; else echo ended; fi
"""

# The job's processes are those in the group of a tagged shell, as sshd gives each launch a group of its own,
# and all their descendants, as mpirun gives its ranks others.
_KILL = """
groups() {
    processes | TAG=$tag awk '
        { parent[$1] = $2; group[$1] = $3; if (index($0, ENVIRON["TAG"])) ours[$3] }
        END {
            do {
                more = 0
                for (p in parent)
                    if (!(group[p] in ours) && parent[p] in group && group[parent[p]] in ours) {
                        ours[group[p]]; more = 1
                    }
            } while (more)
            for (g in ours) print "-" g
        }'
}
signal() {
    reached=1
    for target in $targets; do kill "-$1" "$target" 2> /dev/null && reached=0; done
    return $reached
}
targets=$(groups)
signal TERM
for tenth in 1 2 3 4 5 6 7 8 9 10; do signal 0 && { sleep 0.1 || sleep 1; }; done
signal 0 && targets="$targets $(groups)" && signal KILL
true
"""


class DirectLauncher(Launcher):
    poll_s = 5

    def __init__(self, site: SiteContext) -> None:
        self._shell = site.shell

    def launch(self, job: Job, folder: RunFolder, pilot: str | None) -> str:
        command = f'sh $script {folder.tag} >> {LOG} 2>&1 &\necho "$(uname -n):$!" > job.id'
        script = folder.start_script(_WATCH.format(is_cancelled=folder.is_cancelled))
        attempt = once.submit(self._shell, folder, script, command)
        if attempt.ours:
            attempt.ours.checked("Launching the job")
        if not attempt.job_id:
            raise TransientError(f"An earlier launch of {folder.name} has not finished")
        return attempt.job_id

    def status(self, folder: RunFolder) -> Status:
        script = (
            f"{folder.is_cancelled} && {{ echo cancelled; exit; }}\ntag={folder.tag}"
            f"{_ON_ITS_HOST.format(folder=folder.quoted)}{_STATUS}"
        )
        match self._shell.run(script).checked("Looking for the job").split():
            case ["running"]:
                return Status("running")
            case ["cancelled"]:
                return Status("ended", "it was cancelled")
            case ["ended"]:
                return Status("ended", "its processes are gone")
            case ["elsewhere", host]:
                return Status("unknown", f"it was started on {host}, and this login went to another host")
        return Status("unknown", "it has not been launched")

    def cancel(self, folder: RunFolder) -> None:
        # A full disk can refuse the mark, but must not save the job.
        script = f"""
            {folder.mark_cancelled()}
            marked=$? tag={folder.tag}
            {_PROCESSES}{_KILL}{once.forget_old_marks(folder.root)}
            exit $marked
        """
        self._shell.run(script).checked("Cancelling the job")
