# Sourced by arm64 and bundle: a Debian arm64 root, whose programs run under qemu-user.
# It needs root, and Debian's mmdebstrap, arch-test and qemu-user-static.

# make_arm64_root SUITE FOLDER: does nothing if the root is there.
make_arm64_root() {
    # Where systemd is not running, nothing has told the kernel to hand arm64 programs to qemu.
    local binfmt=/proc/sys/fs/binfmt_misc
    [[ -e $binfmt/register ]] || mount -t binfmt_misc binfmt_misc "$binfmt"
    [[ -e $binfmt/qemu-aarch64 ]] || cat /usr/lib/binfmt.d/qemu-aarch64.conf >"$binfmt/register"
    if [[ ! -x $2/usr/bin/gcc ]]; then
        mkdir -p "$2"
        mmdebstrap --architectures=arm64 --variant=essential --include=python3-venv,python3-dev,gcc,libc6-dev \
            "$1" "$2" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
    fi
}

# copy_checkout FROM TO: the files that git tracks or would, without what has been built.
copy_checkout() {
    mkdir -p "$2"
    git -c safe.directory="$1" -C "$1" ls-files -z --cached --others --exclude-standard |
        tar -C "$1" --null --ignore-failed-read -T - -c | tar -C "$2" -x
}
