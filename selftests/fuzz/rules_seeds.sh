#!/bin/sh
# SPDX-License-Identifier: MIT

printf '\357\273\277# comment\r\n hw/*:n?me \r\n-@virtio/*.c\n*' >"$1/file"
printf 'a*,-b,hw/virtio@*blk.c' >"$1/list"
printf '\030\000\003\000\001\000\000\000\000\000\000\000\000\000\000\000*\000\000\000\000\000\000\000' \
	>"$1/packed"
