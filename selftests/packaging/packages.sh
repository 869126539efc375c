#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: packages.sh BUILD KERNEL-CACHE
# Checks the packages in BUILD/deb, and that a clone and a tarball install the same files.

set -euo pipefail
build=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$build/deb/test
rm -rf "$work"
mkdir -p "$work"
unset MAKEFLAGS MAKELEVEL

lintian --allow-root --fail-on error,warning "$build"/deb/*.changes
echo 'ok - lintian accepts the packages'

git clone -q "file://$root" "$work/clone"
make -s -C "$work/clone" -j"$(nproc)" CFLAGS=-O1 install DESTDIR="$work/staged" >/dev/null
diff <(git -C "$work/clone" ls-files | sort) \
	<(tar -tf "$build"/ktrace-*.tar.gz | cut -d/ -f2- | grep -v '/$\|^$' | sort)
echo 'ok - a clone builds and installs, and the tarball holds the same files'

# Installing DKMS here would build modules for this machine's kernels, so only the guest gets it.
(cd "$work" && apt-get -qq download dkms 2>/dev/null)
python3 -B "$root/selftests/guest/guest.py" --build "$build" --kernel 6.1 --no-module \
	--timeout 3000 -- "$root/selftests/packaging/in_guest.sh" "$build/deb" "$2" "$root"
