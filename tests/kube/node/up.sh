#!/bin/bash
# Starts one node, in namespaces and cgroups of its own. It ends with down.sh, or by itself after an hour.
set -euo pipefail
. "$(dirname "$0")/env.sh"
CONTROLLERS=(cpu cpuacct cpuset memory devices freezer blkio pids systemd)
ADDRESS=10.244.0.1

start() {
    rm -rf "$STATE" && mkdir "$STATE"
    for controller in "${CONTROLLERS[@]}"; do
        parent=/sys/fs/cgroup/$controller$(grep -E ":(name=)?$controller:" /proc/self/cgroup | cut -d: -f3)
        mkdir "${own:=${parent%/}/salas-kube}" && echo "$own" >>"$STATE/cgroups"
        [ "$controller" != cpuset ] || for file in cpuset.{cpus,mems}; do cat "$parent/$file" >"$own/$file"; done
        # Or the whole node would weigh as much as one process beside it.
        [ "$controller" != cpu ] || echo 4096 >"$own/cpu.shares"
        own=
    done
    (
        while read -r cgroup; do echo $BASHPID >"$cgroup/cgroup.procs"; done <"$STATE/cgroups"
        exec setsid unshare --mount --net --pid --uts --ipc --cgroup --fork --kill-child --mount-proc "$0" inside
    ) </dev/null >"$K/log/node.log" 2>&1 &
    echo $! >"$STATE/pid"
}

mount_private_files() {
    mkdir -p var/{lib,log}
    mount -t tmpfs tmpfs /run
    for folder in var/{lib,log}; do mount --bind $folder /$folder; done
    mount -t sysfs -o ro sysfs /sys
    mount -t tmpfs tmpfs /sys/fs/cgroup
    for controller in "${CONTROLLERS[@]}"; do
        mkdir "/sys/fs/cgroup/$controller"
        mount -t cgroup -o "${controller/systemd/none,name=systemd}" cgroup "/sys/fs/cgroup/$controller"
    done
    # A kubelet writes these for the whole machine, unless they have its values already.
    for folder in /proc/sys/{vm,kernel,fs}; do mount --bind -o ro $folder $folder; done
    for setting in vm/{overcommit_memory=1,panic_on_oom=0} kernel/{panic=10,panic_on_oops=1,keys/root_max{keys=1000000,bytes=25000000}}; do
        file=$(mktemp /run/sysctl.XXXX)
        echo "${setting#*=}" >"$file"
        mount --bind "$file" "/proc/sys/${setting%=*}"
    done
    echo "127.0.0.1 localhost node" >hosts && mount --bind hosts /etc/hosts
    echo "nameserver $ADDRESS" >resolv.conf && mount --bind resolv.conf /etc/resolv.conf
    mount --make-rshared /
}

make_network() {
    ip link set lo up
    ip link add cni0 address 02:00:00:00:00:01 type bridge
    ip address add $ADDRESS/24 dev cni0
    ip link set cni0 up
    ip route add 10.96.0.0/16 dev cni0
    # Both belong to this network namespace.
    sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}

write_settings() {
    openssl req -x509 -newkey rsa:2048 -nodes -keyout node.key -out node.crt -days 2 \
        -subj /CN=node -addext subjectAltName=IP:127.0.0.1,IP:$ADDRESS
    local token
    token=$(openssl rand -hex 16)
    echo "$token,admin,admin,system:masters" >tokens.csv
    mkdir cni volume-{1,2}
    for file in "$HERE"/settings/*; do
        sed "s|@K@|$K|g; s|@STATE@|$STATE|g; s|@ADDRESS@|$ADDRESS|g; s|@TOKEN@|$token|g" "$file" >"${file##*/}"
    done
    mv pods.conflist cni/
}

run() { "$@" >"$K/log/${1##*/}.log" 2>&1 & }

run_node() {
    local config=--kubeconfig=$STATE/admin.conf
    run containerd --config containerd.toml
    run etcd --data-dir etcd --unsafe-no-fsync
    run kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=$ADDRESS \
        --tls-cert-file=node.crt --tls-private-key-file=node.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
        --service-cluster-ip-range=10.96.0.0/16 --service-account-{key,signing-key}-file=node.key \
        --service-account-issuer=https://kubernetes.default.svc --kubelet-preferred-address-types=Hostname
    until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 1; done
    run kube-controller-manager "$config" --leader-elect=false --secure-port=0 --service-account-private-key-file=node.key \
        --root-ca-file=node.crt --flex-volume-plugin-dir="$STATE/volume-plugins"
    run kube-scheduler "$config" --leader-elect=false --secure-port=0
    run kubelet "$config" --config=kubelet.yaml --node-ip=$ADDRESS
    run kube-proxy "$config" --proxy-mode=iptables --cluster-cidr=10.244.0.0/24 --conntrack-max-per-core=0 --oom-score-adj=0
    run coredns -conf Corefile
    kubectl apply -f volumes.yaml
}

if [ "${1:-}" = inside ]; then
    hostname node
    cd "$STATE"
    mount_private_files
    make_network
    write_settings
    run_node
    sleep 3600 &
    wait $!
else
    start
fi
