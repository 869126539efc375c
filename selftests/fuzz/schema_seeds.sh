#!/bin/sh
# SPDX-License-Identifier: MIT
# A 48-byte schema of an instant c:n, with one unsigned field.

{
	printf '\060\000\001\001\000\000\000\000\001\000\000\000\001'
	head -c 19 /dev/zero
	printf 'c\000n\000f.c\000%%d\000x\000\000\000\000'
} >"$1/instant"
