#!/bin/bash
# Unpacks Kubernetes from conda-forge, and the container tools from Debian.
set -euo pipefail
. "$(dirname "$0")/env.sh"

export MAMBA_ROOT_PREFIX=$K/mamba MAMBA_REGISTER_ENVS=false
micromamba create -y -q -p "$K/conda" --override-channels -c conda-forge kubernetes-{server,node,client}=1.34 etcd
micromamba create -y -q -p "$K/dns" --override-channels -c conda-forge coredns
ln -sf "$K"/conda/bin/{kubectl,kubelet,kube-{apiserver,controller-manager,scheduler,proxy},etcd} "$K/dns/bin/coredns" "$K/bin/"

mkdir -p "$K/debs" && cd "$K/debs"
wanted=(containerd runc buildah containernetworking-plugins iptables nftables conntrack debootstrap)
missing=$(apt-get install --simulate --no-install-recommends "${wanted[@]}" | awk '/^Inst/ {print $2}')
apt-get download -qq $(printf '%s\n' "${wanted[@]}" $missing | sort -u)
for package in *.deb; do dpkg -x "$package" "$K/deb"; done
for name in ip{,6}tables{,-save,-restore}; do ln -sf "$K/deb/usr/sbin/xtables-nft-multi" "$K/bin/$name"; done
