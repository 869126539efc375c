#!/bin/sh
# SPDX-License-Identifier: MIT

set -eu
python3 -B "$(dirname "$0")/../timeline/samples.py" dat "$1"
for compression in none zstd; do
	trace-cmd convert -i "$1/0" -o "$1/$compression" --file-version 7 \
		--compression "$compression" >/dev/null 2>&1
done
