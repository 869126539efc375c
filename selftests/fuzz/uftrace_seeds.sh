#!/bin/sh
# SPDX-License-Identifier: MIT

{
	printf 'Ftrace!\0\4\0\0\0(\0\1\2\ncmdline:uftrace --clock=boot app\n====\n'
	printf 'SESS timestamp=0.000000000 pid=1 sid=1 exename="/app"\nTASK tid=1 pid=1\n'
	printf 'FORK timestamp=0.000000001 pid=2 ppid=1\nDLOP sid=1 base=200 libname="app"\n====\n'
	printf '100-200 r-xp 0 00:00 0 /app\n====\n10 T _Z1fv\n20 00000008 t g\n30 ? end\n====\n'
	printf 'EVENT: 7 a:b\n====\n'
	printf '\1\0\0\0\0\0\0\0\54\0\20\1\0\0\0\0argument\2\0\0\0\0\0\0\0\51\0\20\1\0\0\0\0====\n'
	printf '\3\0\0\0\0\0\0\0\53\0\7\0\0\0\0\0\0\0\0\0\0\0\0\0\52\0\5\0\0\0\0\0'
} >"$1/directory"
