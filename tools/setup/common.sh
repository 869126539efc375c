# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the set-up scripts: messages, apt, and the cache outside the checkout.

set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2034 # for the scripts that source this one
setup_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${KTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktrace}

say() {
	echo "setup: $*" >&2
}

die() {
	say "$@"
	exit 1
}

is_debian() {
	grep -qsx 'ID=debian' /etc/os-release && command -v apt-get >/dev/null
}

# The system's sources.list, and Debian 12's security updates, which alone have Linux 6.12. A root
# made with debootstrap lacks them, so they are looked for beside its mirror.
cache_sources() {
	local uris

	cat /etc/apt/sources.list 2>/dev/null || true
	uris=$(apt-get --print-uris update)
	[[ $uris == */bookworm-security/* ]] ||
		sed -n "s|^'\(.*/debian\)/dists/bookworm/InRelease.*|deb \1-security bookworm-security main|p" \
			<<<"$uris"
}

# apt-get with package lists of our own, refreshed at most hourly: it needs no root, and
# the system's lists may name versions that the mirror has since dropped. If apt_arch is set, it
# sees a system of that architecture with nothing installed.
cache_apt() {
	local tool=$1 state=$cache/apt${apt_arch:+-$apt_arch}
	local options=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o "Dir::Etc::SourceList=$state/sources.list"
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3)
	shift

	[ -z "${apt_arch:-}" ] || options+=(-o "APT::Architecture=$apt_arch"
		-o "APT::Architectures=$apt_arch" -o Dir::State::Status=/dev/null)
	mkdir -p "$state/lists/partial"
	(
		flock 8
		[ -z "$(find "$state/updated" -mmin -60 2>/dev/null)" ] || exit 0
		cache_sources >"$state/sources.list"
		apt-get "${options[@]}" -qq update >&2 && touch "$state/updated"
	) 8>"$state/lock"
	"$tool" "${options[@]}" "$@"
}

# unpack_packages DIR PACKAGE...: the packages' files under DIR; nothing is installed.
unpack_packages() {
	local dir=$1 deb
	shift

	say "downloading $* into $cache"
	mkdir -p "$dir"
	(cd "$dir" && cache_apt apt-get -qq download "$@")
	for deb in "$dir"/*.deb; do
		dpkg-deb -x "$deb" "$dir"
		rm "$deb"
	done
}

# cache_fill ENTRY FUNCTION [ARG...]: unless the cache has ENTRY, FUNCTION DIR ARG... makes it.
# An entry appears by a rename, so it is either whole or absent, whoever else is running.
cache_fill() {
	local entry=$cache/$1 function=$2
	shift 2

	[ ! -e "$entry" ] || return 0
	is_debian || die "$entry is missing, and is made from Debian's packages;" \
		"Documentation/contributing.md says how to provide it on other systems"
	mkdir -p "$(dirname "$entry")"
	(
		flock 9
		[ ! -e "$entry" ] || exit 0
		rm -rf "$entry.partial"
		mkdir "$entry.partial"
		"$function" "$entry.partial" "$@"
		mv "$entry.partial" "$entry"
	) 9>"$entry.lock"
}
