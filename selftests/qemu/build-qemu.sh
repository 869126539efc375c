#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: build-qemu.sh BUILD RELEASE
# Makes BUILD/qemu/RELEASE/qemu-system-x86_64: Debian's source of QEMU 7.2 or 10, built on ktrace.
#
# It is the smallest QEMU that runs a KVM guest with virtio disks. Its build folder stays in the
# cache, so that a later run compiles only what has changed. The program loads libktrace.so, so a
# change of the library costs one link, and a change of ktrace's headers only the trace/ folder.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/../../tools/setup/common.sh"

build=$(realpath "$1")
release=$2
work=$cache/qemu-on-ktrace/$release

DEVICES=(I440FX VIRTIO_PCI VIRTIO_BLK VIRTIO_SCSI)
options=(--target-list=x86_64-softmmu --without-default-features --without-default-devices
	--with-devices-x86_64=ktrace --enable-kvm --disable-tcg --enable-linux-io-uring
	--enable-coroutine-pool --disable-debug-info --disable-werror --disable-install-blobs
	--firmwarepath=/usr/share/qemu:/usr/share/seabios --extra-cflags=-O0)
case $release in
7.2)
	options+=(--enable-trace-backends=ktrace --enable-fdt=system --with-git-submodules=ignore)
	;;
10)
	# shellcheck disable=SC2054 # the comma is for configure
	options+=(--enable-trace-backends=ktrace,dtrace --disable-download -Doptimization=0)
	;;
*) die "unknown release of QEMU '$release' (7.2 or 10)" ;;
esac

# The caller's make variables (CC=, CFLAGS=) are not meant for QEMU.
in_build_folder() {
	env -i -C "$work/build" HOME="$HOME" PATH="$work/meson/usr/bin:$PATH" \
		PYTHONPATH="$work/meson/usr/lib/python3/dist-packages" \
		PKG_CONFIG_PATH="$work/ktrace" "$@" >"$work/log" 2>&1 ||
		die "building QEMU $release failed:" "$(tail -n 30 "$work/log")"
}

# The copy is of hard links, so a file in it may be replaced but never written to.
start_afresh() {
	say "building QEMU $release on ktrace in $work; on two cores that takes a few minutes"
	rm -rf "$work"
	mkdir -p "$work/build"
	cp -al "$cache/sources/qemu-$release" "$work/tree"
	sed -i "/^ *subdir('tests')/d" "$work/tree/meson.build"
	printf 'CONFIG_%s=y\n' "${DEVICES[@]}" >"$work/tree/configs/devices/x86_64-softmmu/ktrace.mak"
	# Debian 12's meson is too old for QEMU 10.
	[ "$release" = 7.2 ] || apt_suite=trixie unpack_packages "$work/meson" meson
}

# All checkouts share the build, so it gets a copy of ktrace. Unchanged files keep their times.
copy_ktrace() {
	local header

	for header in include/ktrace.h include/ktrace/*.h; do
		install -C -D -m 644 "$header" "$work/ktrace/$header"
	done
	install -C "$build/libktrace.so.1" "$work/ktrace/libktrace.so.1"
	ln -sf libktrace.so.1 "$work/ktrace/libktrace.so"
	sed -e "s|^includedir=.*|includedir=$work/ktrace/include|" \
		-e "s|^libdir=.*|libdir=$work/ktrace|" "$build/ktrace.pc" >"$work/ktrace/ktrace.pc"
}

mkdir -p "${work%/*}"
exec 9>"$work.lock"
flock 9
recipe="${options[*]} ${DEVICES[*]} $(cat "$cache/sources/qemu-$release/VERSION")"
[ "$recipe" = "$(cat "$work/recipe" 2>/dev/null)" ] || start_afresh
copy_ktrace
"$build/ktrace-add-to-qemu" "$work/tree" >/dev/null
if [ ! -e "$work/recipe" ]; then
	in_build_folder ../tree/configure "${options[@]}"
	echo "$recipe" >"$work/recipe"
fi
in_build_folder ninja -j"${JOBS:-$(nproc)}" qemu-system-x86_64
install -D -t "$build/qemu/$release" "$work/build/qemu-system-x86_64"
