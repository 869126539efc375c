#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: deb.sh TARBALL VERSION OUTPUT-DIR

set -eu
rm -rf "$3"
mkdir -p "$3"
tar -xf "$1" -C "$3"
cd "$3/ktrace-$2"
cp -r tools/packaging/debian .
cat >debian/changelog <<END
ktrace ($2) unstable; urgency=medium

  * Release $2.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -r Makefile)
END
env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign >../build.log 2>&1 || {
	tail -n 40 ../build.log
	exit 1
}
cd ..
rm -rf "ktrace-$2"
ls -- *.deb
