#!/bin/bash
# SPDX-License-Identifier: MIT
# In a test guest whose kernel has kmemleak: unloads the module, and fails if memory was lost.

set -eu
kmemleak=/sys/kernel/debug/kmemleak
: "${KTRACE_TEST_KERNEL:?this runs only in a test guest}"
[ -e $kmemleak ] || exit 0

[ ! -d /sys/module/ktrace ] || rmmod ktrace
# An object is reported once it is five seconds old, and two scans found it unchanged.
echo scan >$kmemleak
sleep 5
echo scan >$kmemleak
! grep . $kmemleak
