#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: fetch.sh ITEM...
# Puts each item into the cache, unless it is there:
#   5.10, 6.1, 6.12, newest, 6.12-arm64   one of Debian's kernels, with its headers
#   host                                  this machine's own kernel package
#   debug                                 a kernel with sanitizers
#   source                                Linux's source archive, and the files that tests and lint use
#   qemu-7.2, qemu-10                     Debian's source of QEMU, under sources/
#   emulator                              a QEMU that can nest a Linux guest, and that guest's kernel

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

SOURCE_PACKAGE=linux-source-6.12

fetch_source() {
	local dir=$1 top=$SOURCE_PACKAGE

	unpack_packages "$dir/root" "$SOURCE_PACKAGE"
	cache_apt apt-cache show --no-all-versions "$SOURCE_PACKAGE" |
		sed -n 's/^Version: //p' >"$dir/version"
	mv "$dir/root/usr/src/$SOURCE_PACKAGE.tar.xz" "$dir/linux.tar.xz"
	rm -r "$dir/root"
	xz -dc -T0 "$dir/linux.tar.xz" | tar -x -C "$dir" --strip-components=1 \
		"$top"/tools/testing/selftests/{kselftest.h,kselftest_harness.h} \
		"$top"/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
}

# The tree has Debian's patches applied. Build it from another folder, or in a copy.
fetch_qemu_source() {
	local dir=$1 apt_type=deb-src

	"$setup_dir/packages.sh" emulator
	say "downloading the source of QEMU from $apt_suite into $cache"
	mkdir "$dir/download"
	(cd "$dir/download" && cache_apt apt-get -qq source --download-only qemu >&2 &&
		dpkg-source -q --no-check --no-copy -x qemu_*.dsc tree >&2)
	find "$dir/download/tree" -mindepth 1 -maxdepth 1 -exec mv -t "$dir" {} +
	rm -r "$dir/download"
}

for item; do
	case $item in
	source) cache_fill source fetch_source ;;
	qemu-7.2) apt_suite=bookworm cache_fill "sources/$item" fetch_qemu_source ;;
	qemu-10) apt_suite=trixie cache_fill "sources/$item" fetch_qemu_source ;;
	emulator)
		"$setup_dir/emulator.sh"
		"$setup_dir/kernel.sh" 6.12
		;;
	host) "$setup_dir/host-kernel.sh" ;;
	debug) "$setup_dir/debug-kernel.sh" ;;
	[0-9]*.[0-9]* | newest) "$setup_dir/kernel.sh" "$item" ;;
	*)
		[ -e "$cache/kernels/$item" ] ||
			die "unknown kernel '$item' (5.10, 6.1, 6.12, newest, host or debug)"
		;;
	esac
done
