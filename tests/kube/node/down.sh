#!/bin/bash
# The end of the node's first process ends all the others, and takes its mounts and interfaces with it.
set -uo pipefail
. "$(dirname "$0")/env.sh"
[ -e "$STATE/cgroups" ] || exit 0

# By its cgroup, since after a restart of the machine the saved id may be another process's.
if pid=$(cat "$STATE/pid") && grep -qs salas-kube "/proc/$pid/cgroup"; then
    pkill -KILL --parent "$pid"
    while grep -qs '^State:.[^Z]' "/proc/$pid/status"; do sleep 0.3; done
fi
while read -r cgroup; do [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -exec rmdir {} +; done <"$STATE/cgroups"
rm -rf "$STATE"
