# shellcheck shell=sh disable=SC2154,SC2317
# Runs a job's pieces side by side, and keeps a journal of them for the follower.
# bundle.py puts before this: $pieces, $slots, a function piece_N for each piece, and pack.

journal=$PWD/journal
record() { echo "$*" >> "$journal"; }
begin() { record started "$piece" "$(date +%s.%N)"; }

run_piece() {
    log=logs/$piece
    ("piece_$piece") > "$log" 2>&1 < /dev/null
    status=$?
    ended_at=$(date +%s.%N)
    # A signal may be meant for the whole job, as at a time limit. Then this shell is next, and the piece is lost.
    [ $status -le 128 ] || sleep 1
    # An engine may end well although its files were cut short.
    echo > "$log.probe" || { record stopped "nothing more can be written, as on a full disk"; exit; }
    if [ $(($(wc -c < "$log"))) -gt "$max_log_bytes" ]; then
        tail -c "$max_log_bytes" "$log" > "$log.end" && mv "$log.end" "$log"
    fi
    record ended "$piece" "$ended_at" $status
}

# A slot starts with a piece of its own, then takes the first that no other has claimed.
work() {
    piece=$slot
    run_piece
    piece=$slots
    while [ "$piece" -lt "$pieces" ]; do
        if [ ! -e "logs/$piece" ] && (set -C && true > "logs/$piece") 2> /dev/null; then run_piece; fi
        piece=$((piece + 1))
    done
}

stop() {
    trap '' TERM HUP INT
    record stopped "$1"
    pack
    exit
}

true >> "$journal" || exit
workers=
trap 'kill $workers 2> /dev/null; stop "it was told to stop"' TERM HUP INT
slot=0
while [ $slot -lt "$slots" ]; do
    work &
    workers="$workers $!"
    slot=$((slot + 1))
done
# shellcheck disable=SC2086
wait $workers
stop "a shell that ran its pieces died"
