#!/bin/sh
# SPDX-License-Identifier: MIT
set -e
for version in 4 5; do
	echo 'int one(void) { return 1; }' |
		cc -x c -gdwarf-$version -shared -nostdlib -Wl,-z,noseparate-code -o "$1/dwarf$version" -
done
printf '_ZZN4disk5QueueIiLb1EE4failEiENKUlvE_clEv' >"$1/cxx"
printf '_RNvMs_NtCs1a_5panic4diskINtB4_5QueuemE3pop' >"$1/rust"
