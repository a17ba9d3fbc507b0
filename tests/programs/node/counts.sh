#!/bin/bash
# Prints "WORD 1" to "WORD COUNT", ten a second, and then "done". With "hang" it goes on to print the last for ever.
# A file named "enough" cuts the count short.
# Usage: counts.sh WORD COUNT [hang]
for ((n = 1; n <= $2; n++)); do
  [[ -e enough ]] && break
  echo "$1 $n"
  sleep 0.1
done
echo "done"
while [[ ${3:-} == hang ]]; do
  echo "$1 $2"
  sleep 0.1
done
