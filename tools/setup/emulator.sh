#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds the emulator that can nest a Linux guest, as emulator/qemu-system-x86_64 in the cache.
#
# When QEMU's emulated VMRUN injects an interrupt, it delivers it at once, but also leaves it
# pending in exception_index. Now and then the nested guest gets it a second time, even with
# interrupts masked, and deadlocks. This is Debian's QEMU without that assignment, and with only
# the devices that selftests/guest/guest.py uses. The firmware is that of the installed QEMU.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

DEVICES=(Q35 HPET VIRTIO_PCI VIRTIO_9P)
OPTIONS=(--target-list=x86_64-softmmu --without-default-features --without-default-devices
	--with-devices-x86_64=ktrace --enable-tcg --enable-attr --enable-cap-ng --enable-virtfs
	--enable-coroutine-pool --enable-trace-backends=nop --disable-debug-info
	--disable-qom-cast-debug --disable-werror --disable-fdt --disable-install-blobs
	--with-git-submodules=ignore --firmwarepath=/usr/share/qemu:/usr/share/seabios)

# The copy is of hard links, which sed -i leaves alone by replacing the file.
prepare_source() {
	local tree=$1 original=$cache/sources/qemu-7.2 file=target/i386/tcg/sysemu/svm_helper.c

	cp -al "$original" "$tree"
	sed -i '/case SVM_EVTINJ_TYPE_INTR:/ { n; /cs->exception_index = vector;/d }' "$tree/$file"
	! cmp -s "$original/$file" "$tree/$file" || die "$original/$file lacks the faulty line"
	sed -i "/^subdir('tests')/d" "$tree/meson.build"
	# Only the microvm machine needs device trees.
	sed -i /TARGET_NEED_FDT/d "$tree/configs/targets/x86_64-softmmu.mak"
	printf 'CONFIG_%s=y\n' "${DEVICES[@]}" >"$tree/configs/devices/x86_64-softmmu/ktrace.mak"
}

build_emulator() {
	local dir=$1

	"$setup_dir/packages.sh" build guest emulator
	"$setup_dir/fetch.sh" qemu-7.2
	say "building the emulator in $dir; on two cores that takes a few minutes"
	prepare_source "$dir/source"
	mkdir "$dir/build"
	# The caller's make variables (CC=, CFLAGS=) are not meant for QEMU.
	(cd "$dir/build" && env -i PATH="$PATH" ../source/configure "${OPTIONS[@]}" &&
		env -i PATH="$PATH" ninja -j"${JOBS:-$(nproc)}" qemu-system-x86_64) >"$dir/log" 2>&1 ||
		die "it failed:" "$(tail -n 30 "$dir/log")"
	mv "$dir/build/qemu-system-x86_64" "$dir"
	rm -r "$dir/source" "$dir/build"
}

cache_fill emulator build_emulator
