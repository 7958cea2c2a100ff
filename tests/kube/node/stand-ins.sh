#!/bin/bash
# Makes images from Debian's packages, under the names of the official ones that the manifests and the Dockerfile use.
# Its argument is a folder with Node.js.
set -euo pipefail
. "$(dirname "$0")/env.sh"
isolate "$@"

# In memory, where dpkg's many fsyncs cost nothing.
ROOTS=$K/roots
mkdir -p "$ROOTS" && mount -t tmpfs tmpfs "$ROOTS"
SEARCH_PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin

within() { env -i PATH=$SEARCH_PATH DEBIAN_FRONTEND=noninteractive chroot "$ROOTS/$1" sh -ec "$2"; }

# derive NEW OLD PACKAGES
derive() {
    cp -a "$ROOTS/$2" "$ROOTS/$1"
    within "$1" "apt-get install -qq -y --no-install-recommends -o Dpkg::Options::=--force-confold $3; apt-get clean"
}

debootstrap --variant=minbase --include=ca-certificates,netbase,tzdata bookworm "$ROOTS/minimal"
within minimal 'printf "#!/bin/sh\nexit 101\n" >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
    mkdir /etc/postgresql-common; echo create_main_cluster=false >/etc/postgresql-common/createcluster.conf'
# The official Python images have pip and venv, even the slim one.
derive python minimal python3-venv &
derive servers minimal "haproxy redis-server rabbitmq-server postgresql catatonit"
wait $!
ln -s /usr/bin/python3.11 "$ROOTS/python/usr/local/bin/python"
cp -a "$ROOTS/minimal" "$ROOTS/node"
cp -a "$1"/{bin,lib} "$ROOTS/node/usr/local/"
ln -sf ../lib/node_modules/npm/bin/npm-cli.js "$ROOTS/node/usr/local/bin/npm"
chmod +x "$ROOTS/node/usr/local/bin/npm"
install -m 755 "$HERE"/entrypoints/* "$ROOTS/servers/usr/local/bin/"
# The official servers run as user 999.
within servers 'mkdir -p /usr/local/etc/haproxy /data; chown 999:999 /data; chmod 755 /etc/rabbitmq
    find /var/lib/rabbitmq -mindepth 1 -delete
    sed -i "/^[^:]*:x:999:/d" /etc/passwd; echo server:x:999:999::/var/lib/rabbitmq:/bin/sh >>/etc/passwd'

. "$HERE/buildah.sh"

# image NAME BASE OPTIONS_OF_BUILDAH_CONFIG. A base that is one of the roots is copied in.
image() {
    local container
    if [ -d "$ROOTS/$2" ]; then
        container=$(buildah from "${POLICY[@]}" scratch)
        cp -a "$ROOTS/$2/." "$(buildah mount "$container")/"
    else
        container=$(buildah from "${POLICY[@]}" --pull-never "$2")
    fi
    buildah config --env PATH=$SEARCH_PATH "${@:3}" "$container"
    buildah commit --quiet "${POLICY[@]}" --rm --format docker "$container" "$1"
}

image all-servers servers
image haproxy:3.0-alpine all-servers --user haproxy --stop-signal SIGUSR1 --cmd 'haproxy -W -db -f /usr/local/etc/haproxy/haproxy.cfg'
image redis:8.2 all-servers --workingdir /data --entrypoint '["start-redis"]' --cmd redis-server
image rabbitmq:4.2 all-servers --cmd start-rabbitmq
image postgres:17 all-servers --stop-signal SIGINT --cmd start-postgres
image pause:1 all-servers --user 65535 --entrypoint '["catatonit", "-P"]'
for name in haproxy:3.0-alpine redis:8.2 rabbitmq:4.2 postgres:17 pause:1; do save $name; done

# Builds then trust the certificates that this machine does, as they must behind a proxy.
CERTIFICATES=/etc/ssl/certs/ca-certificates.crt
image python:3.11.14-slim-bookworm python --env PIP_CERT=$CERTIFICATES
image python:3.11.14-bookworm python:3.11.14-slim-bookworm --env NODE_EXTRA_CA_CERTS=$CERTIFICATES
image node:24-bookworm-slim node --env NODE_EXTRA_CA_CERTS=$CERTIFICATES
