#!/bin/bash
# SPDX-License-Identifier: MIT
# Unpacks a small Debian for arm64 into the cache, as systems/arm64. It is the cross compiler's
# sysroot and the root of arm64 guests. It is kept under a key made of its packages' names.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

# What tests run.
PROGRAMS=(bash busybox-static coreutils dash diffutils findutils grep kmod libstdc++6 mount sed
	util-linux)

# libclang is large, and the build needs only its headers, which are the same everywhere.
libraries() {
	grep -ho '^[a-z0-9.+-]*-dev\b' "$setup_dir"/packages/build/*.list | grep -vx libclang-dev
}

unpack_system() {
	local dir=$1 apt_arch=arm64 all
	shift

	all=$(with_dependencies "$@")
	# shellcheck disable=SC2086 # a list of packages
	unpack_packages "$dir" $all
	make_links_relative "$dir"
}

mapfile -t packages < <({ libraries && printf '%s\n' "${PROGRAMS[@]}"; } | LC_ALL=C sort -u)
name=arm64-$(sha256sum <<<"${packages[*]}" | cut -c1-12)
cache_fill "systems/$name" unpack_system "${packages[@]}"
[ "$(readlink "$cache/systems/arm64")" = "$name" ] || ln -sfn "$name" "$cache/systems/arm64"
