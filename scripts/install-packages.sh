#!/bin/sh
# Installs those of the named Debian packages that are missing. Where it may not, it prints the
# one command that will, and fails.
set -eu

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "This system has no apt, so nothing is installed. It needs its equivalents of: $*" >&2
    exit 0
fi

missing=
for package in "$@"; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

# One stale source fails the update, yet the packages may still be there.
install="apt-get update; apt-get install -y --no-install-recommends$missing"

# sudo may ask for a password only where somebody can type it.
may_sudo() {
    command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

echo "Missing packages:$missing"
if [ "$(id -u)" -eq 0 ]; then
    DEBIAN_FRONTEND=noninteractive sh -c "$install"
elif may_sudo; then
    sudo env DEBIAN_FRONTEND=noninteractive sh -c "$install"
else
    cat >&2 <<EOF
Installing them needs root. Run this, then make again:

    sudo sh -c '$install'

If the libraries are there by other means, "make" and "make check" install nothing.
EOF
    exit 1
fi
