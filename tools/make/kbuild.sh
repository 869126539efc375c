#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: kbuild.sh KERNEL-HEADERS OUTPUT-DIR [CONFIG_KTRACE_X=VALUE | KBUILD-ARGUMENT]...
# Builds the module out of tree. Before 6.13 kbuild writes beside the sources, so it is given
# a folder of links to them.

set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
kdir=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
shift 2

options=()
arguments=()
for argument; do
	case $argument in
	CONFIG_KTRACE*) options+=("$argument") ;;
	*) arguments+=("$argument") ;;
	esac
done

config=$(awk -v options="${options[*]}" -v kernel="$kdir/include/config/auto.conf" \
	-f "$root/tools/make/kconfig.awk" "$root/Kconfig")
defines=()
for setting in $config; do
	arguments+=("$setting")
	case $setting in
	*=) ;;
	*=y) defines+=("-D${setting%=y}=1") ;;
	*=m) defines+=("-D${setting%=m}_MODULE=1") ;;
	*) defines+=("-D$setting") ;;
	esac
done

find "$out" -xtype l -delete
cp -rsf "$root/kmod/." "$out"

# Keep the job server, but not the caller's variables: O=, V= and CC= mean other things to kbuild.
MAKEFLAGS=${MAKEFLAGS:-}
MAKEFLAGS=${MAKEFLAGS%%-- *}
unset O V CC CFLAGS CPPFLAGS LDFLAGS
exec "${MAKE:-make}" -C "$kdir" M="$out" KTRACE_ROOT="$root" KCPPFLAGS="${defines[*]}" \
	"${arguments[@]}" modules
