#!/bin/sh
# unpack_arm64.sh FOLDER PACKAGE...: makes FOLDER a sysroot of Debian's arm64 packages and all that
# they need. apt keeps its state apart, so this needs no root and leaves dpkg as it was.
set -eu
root=$(realpath -m "$1")
shift
work=$(mktemp -d "$root.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/root"

arm64_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$work" -o Dir::State::status=/dev/null \
        -o Dir::Cache="$work" -o Acquire::Languages=none "$@"
}

arm64_apt update || true # one broken repository need not stop the rest
arm64_apt install --download-only --no-install-recommends "$@"
for package in "$work"/archives/*.deb; do
    dpkg-deb -x "$package" "$work/root"
done
# An absolute link would lead to this machine's own library.
find "$work/root" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$work/root$(readlink "$link")" "$link"
done
mv -T "$work/root" "$root"
