#!/bin/sh
# SPDX-License-Identifier: MIT

printf 'enable=misc:inptu*,events=-a,,b,file=out' >"$1/option"
printf 'help' >"$1/help"
printf ' log:time:crosvm=a, syslog,ftrace=b,simple=c,nop' >"$1/backends"
