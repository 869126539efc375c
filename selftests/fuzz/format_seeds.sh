#!/bin/sh
# SPDX-License-Identifier: MIT

values='\001aaaaaaaa\005bbbbbbbb\010cccccccc\012dddddddd'
# shellcheck disable=SC2059,SC2016 # the values are escapes for printf, and $ is a format's
{
	printf "\\001\\000\\100\\004$values%s" '%-+8.3lld %#.20g %.*s %La %2$e %m %p %%' >"$1/printf"
	printf "\\000\\010\\100\\004$values%s" '{:#010X} {:>8.2} {:?} {0:04x?} {{}}' >"$1/braces"
}
