#!/bin/sh
# SPDX-License-Identifier: MIT
# The start of a buffer, and of a core dump with one segment.

{
	printf '\211kguest\n\001\000\000\000\000\000\000\000\001\000\000\000\004'
	head -c 200 /dev/zero
} >"$1/buffer"
{
	printf '\177ELF\002\001\001\000\000\000\000\000\000\000\000\000\004'
	head -c 15 /dev/zero
	printf '\100'
	head -c 23 /dev/zero
	printf '\001\000\000\000\000\000\000\000\001\000\000\000\000\000\000\000\170'
	head -c 23 /dev/zero
	printf '\377'
	head -c 23 /dev/zero
	cat "$1/buffer"
} >"$1/core"
