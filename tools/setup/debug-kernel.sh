#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds the kernel "debug" in the cache, from Debian's source and debug.config. It is kept under
# a key made of both, and a build that was interrupted goes on where it stopped.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

# The caller's make variables (O=, CC=, CFLAGS=) are not meant for this kernel.
kernel_make() {
	env -i PATH="$PATH" make -s -C "$dir/linux" O="$dir/build" -j"$(nproc)" "$@"
}

unpack() {
	[ ! -e "$dir/linux" ] || return 0
	mkdir -p "$dir/linux.partial"
	xz -dc -T0 "$cache/source/linux.tar.xz" | tar -x -C "$dir/linux.partial" --strip-components=1
	mv "$dir/linux.partial" "$dir/linux"
}

configure() {
	local dropped

	[ ! -e "$dir/configured" ] || return 0
	kernel_make tinyconfig >/dev/null
	(cd "$dir/build" &&
		"$dir/linux/scripts/kconfig/merge_config.sh" -m .config "$setup_dir/debug.config") >/dev/null
	kernel_make olddefconfig
	# Kconfig silently drops an option whose dependencies are not met.
	if dropped=$(grep '^CONFIG_' <<<"$fragment" | grep -vxFf "$dir/build/.config"); then
		die "the kernel's configuration did not take:" "$dropped"
	fi
	touch "$dir/configured"
}

"$setup_dir/fetch.sh" source
fragment=$(grep 'CONFIG_' "$setup_dir/debug.config")
name=debug-$(tr -c 'a-z0-9.\n' - <"$cache/source/version")-$(sha256sum <<<"$fragment" | cut -c1-12)
dir=$cache/kernels/$name

mkdir -p "$dir"
exec 9>"$dir.lock"
flock -n 9 || { say "waiting for another build of the debug kernel" && flock 9; }
if [ ! -e "$dir/vmlinuz" ]; then
	"$setup_dir/packages.sh" build guest debug
	say "building the debug kernel in $dir; on two cores that takes a quarter of an hour or more"
	unpack
	configure
	kernel_make bzImage modules >"$dir/log" 2>&1 || die "it failed:" "$(tail -n 30 "$dir/log")"
	ln -s build/arch/x86/boot/bzImage "$dir/vmlinuz"
fi
ln -sfn "$name" "$cache/kernels/debug"
