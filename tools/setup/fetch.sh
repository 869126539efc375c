#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: fetch.sh ITEM...
# Puts into the cache, unless it is there: a Debian kernel with its headers (6.1, 6.12, 6.12-arm64),
# or "source", the kernel's source archive and the few files of it that tests and lint use.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

SOURCE_PACKAGE=linux-source-6.12

# dependencies PACKAGE REGEX: the package's direct dependencies whose names match.
dependencies() {
	cache_apt apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -E "$2" ||
		die "apt knows no $1 that depends on $2 (Debian 12 has it, with its security updates)"
}

# header_field IMAGE OFFSET BYTES: a number in the header of the x86 boot protocol.
header_field() {
	od -An -j"$2" -N"$3" -tu"$3" "$1"
}

# QEMU also boots the ELF file inside an image, and then need not emulate the decompressor.
extract_vmlinux() {
	local image=$1 setup_sectors offset length tool

	setup_sectors=$(header_field "$image" 0x1f1 1)
	offset=$(($(header_field "$image" 0x248 4) + (setup_sectors + 1) * 512))
	length=$(($(header_field "$image" 0x24c 4) - 4))
	tool=$(sed -n 's/^CONFIG_KERNEL_\(XZ\|ZSTD\)=y/\L\1/p' "$2")
	head -c $((offset + length)) "$image" | tail -c $length | "$tool" -dc
}

# The meta-packages name today's version; the series that Debian ships by default has no infix.
# Kbuild's own programs run on this machine, whatever the kernel's architecture.
unpack_kernel() {
	local dir=$1 series=$2 flavour=$2-$3 headers release common kbuild build

	[ "$series" != 6.1 ] || flavour=$3
	headers=$(dependencies "linux-headers-$flavour" "^linux-headers-${series}[.]")
	release=${headers#linux-headers-}
	common=$(dependencies "$headers" '^linux-headers-.*-common$')
	kbuild=$(dependencies "$headers" '^linux-kbuild-')
	unpack_packages "$dir/root" "linux-image-$release" "$headers" "$common"
	apt_arch='' unpack_packages "$dir/root" "$kbuild"
	depmod -b "$dir/root" "$release"

	build=root/usr/src/$headers
	# shellcheck disable=SC2016 # make expands this
	sed -i 's|/usr/src/|$(dir $(realpath $(firstword $(MAKEFILE_LIST))))../|' "$dir/$build/Makefile"
	# BTF for modules would need pahole, and no test uses it.
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' "$dir/$build/include/config/auto.conf"
	ln -s "$build" "$dir/build"
	ln -s "root/boot/vmlinuz-$release" "$dir/vmlinuz"
}

fetch_kernel() {
	unpack_kernel "$1" "$2" amd64
	extract_vmlinux "$1/vmlinuz" "$1/build/.config" >"$1/vmlinux"
}

fetch_arm64_kernel() {
	local dir=$1 apt_arch=arm64

	unpack_kernel "$dir" "$2" arm64
	echo arm64 >"$dir/arch"
	ln -s ../../systems/arm64 "$dir/system"
	ln -s system/bin/busybox "$dir/busybox"
}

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

for item; do
	case $item in
	source) cache_fill source fetch_source ;;
	debug) "$setup_dir/debug-kernel.sh" ;;
	6.1 | 6.12) cache_fill "kernels/$item" fetch_kernel "$item" ;;
	6.12-arm64)
		"$setup_dir/arm64-system.sh"
		cache_fill "kernels/$item" fetch_arm64_kernel "${item%-arm64}"
		;;
	*) [ -e "$cache/kernels/$item" ] || die "unknown kernel '$item' (6.1, 6.12 or debug)" ;;
	esac
done
