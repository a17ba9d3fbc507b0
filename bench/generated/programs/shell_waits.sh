#!/bin/bash
# Waits of the shell's own, which a trap or a time-out ends. The arguments are those of parts.h.
wait=$1 waker=$2 seconds=$5 status=$6

finish() {
  if [[ -n ${sleeper-} ]]; then kill "$sleeper"; fi
  echo "done"
  exit "$status"
}

echo "waiting in $wait"
if [[ $wait == bash-wait ]]; then
  sleep infinity &
  sleeper=$!
fi
if [[ $waker == outsider:* ]]; then
  trap finish "${waker#*:}"
  echo $$ >pid
fi
: >waiting

case $wait:$waker in
  bash-read:timeout) read -r -t "$seconds" <> <(:) ;;
  bash-read:*) read -r <> <(:) ;;
  bash-wait:*) wait ;;
esac
finish
