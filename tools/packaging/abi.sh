#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: abi.sh check|update BUILD
# Additions pass. The baseline is x86-64's, with only the types that the public headers define.

set -eu
if [ "$(uname -m)" != x86_64 ]; then
	echo "abi: not checked, as the baseline is x86-64's"
	exit 0
fi

describe() {
	abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-corpus-path \
		--no-comp-dir-path --no-show-locs --no-elf-needed --type-id-style hash "$1"
}

for name in libktrace libktrace-read; do
	baseline=tools/packaging/abi/$name.abi
	if [ "$1" = update ]; then
		describe "$2/$name.so.1" >"$baseline"
	else
		describe "$2/$name.so.1" >"$2/$name.abi"
		abidiff --no-added-syms --suppressions tools/packaging/abi/growth.ini \
			"$baseline" "$2/$name.abi"
		echo "abi: $name is compatible with its baseline"
	fi
done
