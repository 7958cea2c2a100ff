#!/bin/bash
# Stands in for `kind load docker-image`: hands these images to the node's containerd.
set -euo pipefail
. "$(dirname "$0")/env.sh"
for name in "$@"; do "$HERE/enter.sh" ctr --namespace k8s.io images import "$K/images/${name//[:\/]/_}.tar"; done
