#!/bin/sh
# SPDX-License-Identifier: MIT
# run.sh BUILD SECONDS NAME...: a short, seeded run of each fuzzer.

set -eu
build=$(cd "$1" && pwd)
seconds=$2
shift 2
here=$(dirname "$0")
PATH=$build:$PATH
status=0

for name in "$@"; do
	work=$build/fuzz/work/$name
	rm -rf "$work"
	mkdir -p "$work/corpus"
	if [ -e "$here/${name}_seeds.sh" ]; then
		"$here/${name}_seeds.sh" "$work/corpus"
	fi
	if "$build/fuzz/${name}_fuzz" -seed=1 -max_total_time="$seconds" -timeout=60 \
		-rss_limit_mb=2048 -artifact_prefix="$work/" "$work/corpus" >"$work/log" 2>&1; then
		echo "fuzz $name: $(tail -n 1 "$work/log")"
	else
		tail -n 60 "$work/log"
		echo "fuzz $name: FAILED; the input is in $work"
		status=1
	fi
done
exit $status
