#!/bin/bash
# Runs a command on the node, in the present folder.
set -euo pipefail
. "$(dirname "$0")/env.sh"
exec nsenter --target "$(pgrep --parent "$(cat "$STATE/pid")")" --mount --net --pid --uts env -C "$PWD" "$@"
