#!/bin/bash
# A stand-in for TACC Launcher, with its process tree, variables and lines. Each level is a link to this file.
# It takes LAUNCHER_JOB_FILE, LAUNCHER_PPN and, for ssh, LAUNCHER_HOSTS.
here=$(dirname "$0")
case ${0##*/} in
  init_launcher)
    for ((slot = 0; slot < LAUNCHER_PPN; slot++)); do
      LAUNCHER_TSK_ID=$((LAUNCHER_HOST_ID * LAUNCHER_PPN + slot)) bash "$here/launcher" &
    done
    wait
    ;;
  launcher)
    for ((LAUNCHER_JID = 1; LAUNCHER_JID <= LAUNCHER_NJOBS; LAUNCHER_JID++)); do
      { set -C; : >"$LAUNCHER_CLAIMS/$LAUNCHER_JID"; } 2>/dev/null || continue
      set +C
      CMD=$(grep . "$LAUNCHER_JOB_FILE" | sed -n "${LAUNCHER_JID}p")
      export CMD LAUNCHER_JID
      echo "Launcher: Task $LAUNCHER_TSK_ID running job $LAUNCHER_JID on $HOSTNAME ($CMD)"
      SECONDS=0
      # shellcheck disable=SC2086 # as the real one does
      eval $CMD
      echo "Launcher: Job $LAUNCHER_JID completed in $SECONDS seconds."
    done
    echo "Launcher: Task $LAUNCHER_TSK_ID done. Exiting."
    ;;
  *)
    LAUNCHER_NJOBS=$(wc -l <"$LAUNCHER_JOB_FILE") LAUNCHER_CLAIMS=$(mktemp -d -p "$PWD") LAUNCHER_HOST_ID=0
    export LAUNCHER_NJOBS LAUNCHER_CLAIMS LAUNCHER_HOST_ID LAUNCHER_WORKDIR=$PWD
    printf '%s\n' 'Launcher: Setup complete.' "   Total jobs:         $LAUNCHER_NJOBS" 'Launcher: Starting parallel tasks...'
    [[ $LAUNCHER_HOSTS ]] || bash "$here/init_launcher"
    for host in $LAUNCHER_HOSTS; do
      mapfile -t variables < <(env | grep -E '^[A-Z][A-Z_]*=[^ (;]+$' | grep -v '^SSH_')
      # shellcheck disable=SC2029 # meant to expand here
      ssh "$host" "cd $PWD; env ${variables[*]} bash $here/init_launcher" &
      ((LAUNCHER_HOST_ID += 1))
    done
    wait
    echo 'Launcher: Done. Job exited without errors'
    ;;
esac
