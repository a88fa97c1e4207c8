#!/bin/sh
# Waits until every argument is a directory.

# As a container's first process, the shell would ignore the signal and delay the pod's deletion.
trap 'exit 143' TERM

for directory in "$@"; do
  [ -d "$directory" ] || echo "waiting for the GPU driver: $directory does not exist"
  until [ -d "$directory" ]; do
    sleep 2
  done
done
