# shellcheck shell=sh disable=SC2154
# Takes one piece through a service's queue, in the piece's folder. What it prints is the piece's log.
# service.py puts before this: `call`, the commands and patterns as variables, and the function `prepare`.

mine=../../service.$piece
says() { printf '%s\n' "$answer" | grep -E -i -w -q -e "$1"; }

# A poll that fails, or says nothing that we know, leaves the state empty.
look() {
    state=
    if answer=$(call "$poll" 2>&1); then
        if says "$failed"; then state=failed
        elif says "$finished"; then state=finished
        elif says "$running"; then state=running
        elif says "$queued"; then state=queued
        fi
    fi
    [ "$answer" = "${shown-}" ] || printf '%s\n' "$answer" | tee "$mine.answer"
    shown=$answer
}

started() {
    [ -n "${begun-}" ] || begin
    begun=yes
}

give_up() {
    started
    echo "$1"
    exit 1
}

prepare || give_up "The service's commands refused the run."
printf '%s\n' "$cancel" > "$mine.cancel"
if ! call "$submit"; then
    # It may have got through, so it is never sent again. An ending now could be an older run's.
    sleep "$poll_s"
    look
    [ "$state" = queued ] || [ "$state" = running ] || give_up "The run could not be submitted."
fi
true > "$mine.accepted"

look
until [ "$state" = finished ] || [ "$state" = failed ]; do
    [ "$state" != running ] || started
    sleep "$poll_s"
    look
done
started

if [ "$state" = finished ]; then
    tries=1
    until call "$fetch"; do
        # Without a clean-up the result stays on the service, for a person to get.
        [ $tries -lt 3 ] || { rm "$mine.cancel"; give_up "The run finished, but could not be fetched."; }
        tries=$((tries + 1))
        sleep "$poll_s"
    done
else
    call "$explain"
fi
call "$clean_up"
rm "$mine.cancel"
[ "$state" = finished ] || give_up "The service says that the run failed: $answer"
