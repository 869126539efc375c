#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: batch.sh RESULT-DIR [SECONDS PROGRAM]...
# Runs test programs in a guest, one after another, each with a freshly loaded module.
# The Nth leaves N.out and, once that is whole, N.status in RESULT-DIR.

if [ -z "${KTRACE_TEST_KERNEL:-}" ]; then
	echo "$0 resets tracefs and reloads the module, so it runs only in a test guest" >&2
	exit 2
fi

results=$1
shift
tracing=/sys/kernel/tracing

reset() {
	local try

	rmdir $tracing/instances/* 2>/dev/null
	echo 0 >$tracing/events/enable
	echo 1 >$tracing/tracing_on
	echo local >$tracing/trace_clock
	# Killed processes let go of the device a moment later.
	for ((try = 0; try < 100; try++)); do
		if [ ! -d /sys/module/ktrace ] || rmmod ktrace 2>/dev/null; then
			insmod "$KTRACE_TEST_KO"
			return
		fi
		sleep 0.1
	done
	return 1
}

for ((n = 0; $# > 1; n++)); do
	echo "<4>selftest: $2" >/dev/kmsg
	mkdir -m 1777 "/tmp/test-$n"
	TMPDIR=/tmp/test-$n timeout -k 5 "$1" "$2" >>"$results/$n.out" 2>&1 &
	wait $!
	status=$?
	kill -KILL -- -$! 2>/dev/null
	rm -rf "/tmp/test-$n"
	shift 2
	if [ $# -gt 1 ] && ! reset >>"$results/$n.out" 2>&1; then
		echo 'Bail out! The module could not be reloaded afterwards' >>"$results/$n.out"
	fi
	if [ $# -le 1 ] && ! "$KTRACE_TEST_SRC/selftests/host/leaks.sh" >>"$results/$n.out" 2>&1; then
		echo 'Bail out! The scan for leaks by this boot failed' >>"$results/$n.out"
	fi
	echo $status >"$results/$n.status"
done
