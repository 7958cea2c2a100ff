#!/bin/bash
# build.sh TAG FOLDER: stands in for `docker build`, with this machine's settings for pip and npm.
set -euo pipefail
. "$(dirname "$0")/env.sh"
isolate "$@"
. "$HERE/buildah.sh"

options=(--pull-never --isolation chroot --format docker --layers)
# Without CAP_SYS_RESOURCE, buildah cannot raise these as it would like to.
options+=(--ulimit "nofile=$(ulimit -Hn):$(ulimit -Hn)" --ulimit "nproc=$(ulimit -Hu):$(ulimit -Hu)")
for file in /etc/ssl/certs/ca-certificates.crt /etc/pip.conf "$HOME/.npmrc"; do
    [ ! -e "$file" ] || options+=(--volume "$file:$file:ro")
done
buildah bud "${POLICY[@]}" "${options[@]}" --tag "$1" "$2"
save "$1"
