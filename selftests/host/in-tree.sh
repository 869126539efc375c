#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: in-tree.sh DEBUG-KERNEL-DIR OUTPUT-DIR
# Builds the module as drivers/misc/ktrace of the kernel's tree, through its Kconfig: as a module,
# which it leaves in OUTPUT-DIR, then built in and without tracefs output.

set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
kernel=$(cd "$1" && pwd -P)
mkdir -p "$2"
out=$(cd "$2" && pwd)
tree=$out/linux
driver=drivers/misc/ktrace

# -Werror does not reach objtool.
kernel_make() {
	env -i PATH="$PATH" make -s -C "$tree" O="$out/build" -j"$(nproc)" KCFLAGS=-Werror "$@" 2>&1 |
		awk '{ print } /ktrace.*warning:/ { warned = 1 } END { exit warned }'
}

configure() {
	cp "$kernel/build/.config" "$out/build/.config"
	"$tree/scripts/config" --file "$out/build/.config" "$@"
	kernel_make olddefconfig
}

# The cached source is shared, so the tree is one of links, with copies of the files that change.
if [ "$(cat "$out/source" 2>/dev/null)" != "$kernel" ]; then
	rm -rf "$tree" "$out/build"
	mkdir -p "$tree/drivers/misc" "$out/build"
	for dir in . drivers drivers/misc; do
		for entry in "$kernel/linux/$dir"/*; do
			[ -e "$tree/$dir/${entry##*/}" ] || ln -s "$entry" "$tree/$dir/"
		done
	done
	cp --remove-destination "$kernel/linux/Makefile" "$tree"
	sed -i "\$i source \"$driver/Kconfig\"" "$tree/drivers/misc/Kconfig"
	sed -i "\$a obj-\$(CONFIG_KTRACE) += ktrace/kmod/" "$tree/drivers/misc/Makefile"
	# modpost takes the kernel's exports from here.
	ln -s "$kernel/build/vmlinux.o" "$out/build"
	echo "$kernel" >"$out/source"
fi
rm -rf "${tree:?}/$driver"
mkdir "$tree/$driver"
cp -a "$root"/{Kconfig,kmod,include,lib} "$tree/$driver"

configure --set-val KTRACE_USER_PRODUCERS 77
kernel_make "$driver/kmod/ktrace.ko"
cp "$out/build/$driver/kmod/ktrace.ko" "$out"

configure --enable KTRACE --disable KTRACE_TRACEFS
kernel_make "$driver/kmod/"
members=$(ar t "$out/build/$driver/kmod/built-in.a")
[[ $members == *producer.o* && $members != *listen.o* ]]
