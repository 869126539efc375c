#!/bin/sh
# SPDX-License-Identifier: MIT
# Each of the kept files, as it is and with a salt of 0.

for file in "$(dirname "$0")"/../read/format1/*.ktrace; do
	name=$(basename "$file" .ktrace)
	cp "$file" "$1/$name"
	{ head -c 12 "$file" && head -c 4 /dev/zero && tail -c +17 "$file"; } >"$1/$name-resealed"
done
