# Sourced, after `isolate`, by the scripts that make images.

# buildah leaves lock files under these, and runs itself again without LD_LIBRARY_PATH.
for folder in /run /var/lib /var/cache; do mount -t tmpfs tmpfs $folder; done
mkdir /run/etc-{upper,work}
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc-upper,workdir=/run/etc-work overlay /etc
mount -t overlay -o "ro,lowerdir=$LIBRARIES:$K/deb$LIBRARIES" overlay "$LIBRARIES"

POLICY=(--signature-policy "$K/deb/etc/containers/policy.json")

buildah() { command buildah --root "$K/buildah" --runroot /run/buildah --storage-driver overlay "$@"; }

# Leaves an image where `load.sh` finds it.
save() {
    local file=$K/images/${1//[:\/]/_}.tar
    rm -f "$file"
    buildah push --quiet "${POLICY[@]}" "$1" "docker-archive:$file:$1"
}
