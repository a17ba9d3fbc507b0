#!/bin/bash
# The outsider of a script: it sends the waker's signal to the pid that the script has noted.
waker=$2 seconds=$5

until [[ -s pid ]]; do sleep 0.1; done
sleep "$seconds"
kill -s "${waker#*:}" "$(<pid)"
