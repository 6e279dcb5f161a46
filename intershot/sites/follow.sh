# shellcheck shell=sh disable=SC2154
# Prints a job's journal and its output files as they are finished, in the format that stream.py reads.
# It forks only to sleep and to send, and dies at its next note once nobody listens.
#
# stream.py puts before this: is_cancelled, $folder, $once (to look once, without waiting), and for each
# wanted piece P: $count_P, its number of groups; $group_P_G, their quoted paths; $next_P, the first unsent.

unset TAR_OPTIONS GZIP
trap 'exit 1' USR1
export COPYFILE_DISABLE=1
note() { printf '%-511.511s\n' "#$*" || exit; }
finish() { note "$@"; exit 0; }

send() {
    [ $# -gt 0 ] || return 0
    note files
    # tar's 1 only says that a file changed, as a log may.
    { tar chf - "$@" || [ $? = 1 ] || kill -USR1 $$; } | gzip -1 || exit
    idle=0
}

# deliver P END [FILE]: send the piece's groups up to END, and then FILE.
deliver() {
    piece=$1 end=$2 last=$3
    eval "next=\$next_$piece next_$piece=$end"
    set --
    while [ "$next" -lt "$end" ]; do
        eval "paths=\$group_${piece}_$next"
        eval "for path in $paths; do"'
            [ -f "$path" ] && [ -r "$path" ] && set -- "$@" "$path"
            [ $# -lt 100 ] || { send "$@"; set --; }
        done'
        next=$((next + 1))
    done
    [ ! -f "$last" ] || set -- "$@" "$last"
    send "$@"
}

any_exists() {
    for path; do [ -e "$path" ] && return; done
    return 1
}

# probe P REACH: find the last group that has been begun, past gaps shorter than REACH, and send those before it.
probe() {
    eval "begun=\$next_$1 count=\$count_$1"
    first=$begun group=$((begun + 1))
    while [ $group -lt "$count" ] && [ $group -le $((begun + $2)) ]; do
        eval "paths=\$group_$1_$group"
        eval "any_exists $paths" && begun=$group
        group=$((group + 1))
    done
    [ "$begun" = "$first" ] || deliver "$1" "$begun"
}

# Probe 16 of the running pieces, in turn, so that the file system's load does not grow with their number.
probe_some() {
    # shellcheck disable=SC2086
    set -- $running
    turn=0
    while [ $# -gt 0 ] && { [ $turn -lt 16 ] || [ -n "$once" ]; }; do
        eval "left=\$((count_$1 - next_$1))"
        [ "$left" -le 1 ] || { probe "$1" "$reach"; again="$again $1"; }
        turn=$((turn + 1))
        shift
    done
    running="$*$again" again=
}

on_entry() {
    idle=0
    case $1 in
    started)
        note "$@"
        [ -n "$clock_sent" ] || note now "$(date +%s.%N)"
        clock_sent=yes
        eval "[ -z \"\$count_$2\" ]" || running="$running $2"
        ;;
    ended)
        eval "count=\$count_$2 home=\$home_$2"
        if [ -n "$count" ]; then
            true < "$home"; true < logs # Opening a folder makes NFS forget which files were missing.
            deliver "$2" "$count" "logs/$2"
        fi
        note "$@"
        ;;
    stopped) once=yes stopped=${stopped:-$*} ;;
    esac
}

read_journal() {
    [ -f journal ] || return
    true < journal # The same, for its size.
    [ -n "$opened" ] || exec 3< journal
    opened=yes
    while IFS= read -r part <&3; do
        # shellcheck disable=SC2086
        on_entry $entry$part
        entry=
    done
    entry=$entry$part
}

running='' again='' entry='' opened='' clock_sent='' stopped='' idle=0 tick=0
cd "$folder" 2> /dev/null || { is_cancelled && finish cancelled; finish missing; }
while true; do
    read_journal
    # Failed slices leave gaps. Look further past them twice a second, and to the end every five seconds.
    reach=2
    [ $((tick % 25)) != 0 ] || reach=25
    [ $((tick % 250)) != 0 ] && [ -z "$once" ] || reach=1000000
    probe_some
    if [ "$reach" != 2 ]; then
        is_cancelled && finish cancelled
        [ -d "$folder" ] || finish missing
        [ -z "$once" ] || finish "${stopped:-looked}"
        note alive
    fi
    idle=$((idle + 1))
    if [ $idle -lt 500 ]; then
        nap=0.02 tick=$((tick + 1))
    else
        nap=0.1 tick=$((tick / 5 * 5 + 5))
    fi
    sleep $nap 2> /dev/null || { sleep 1; tick=$((tick / 25 * 25 + 25)); }
done
