# Sourced by the other scripts. Nothing is installed: every program is unpacked in KUBE_DIR.
K=${KUBE_DIR:?name a folder with 6 GB free}
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
STATE=$K/state
LIBRARIES=/usr/lib/$(uname -m)-linux-gnu
export PATH=$K/bin:$K/deb/usr/bin:$K/deb/usr/sbin:$K/deb/sbin:$PATH
export LD_LIBRARY_PATH=$K/deb$LIBRARIES:$K/deb${LIBRARIES#/usr}
export XTABLES_LIBDIR=$K/deb$LIBRARIES/xtables DEBOOTSTRAP_DIR=$K/deb/usr/share/debootstrap
export KUBECONFIG=$STATE/admin.conf KUBECACHEDIR=$STATE/cache TMPDIR=$K/tmp
export CONTAINERD_ADDRESS=/run/containerd/containerd.sock
mkdir -p "$K"/{bin,images,log,tmp}

# Runs the calling script again, in mount and process namespaces that end with it.
isolate() {
    [ -n "${ISOLATED:-}" ] || ISOLATED=1 exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"
}
