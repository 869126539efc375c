#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: packages.sh GROUP...
# Installs, on Debian and Ubuntu, what packages/GROUP/*.list names and is missing; elsewhere, names it.
#
# A line of a list is a Debian package, then how to recognise it on other systems: a command,
# pc:NAME for a pkg-config module, or an absolute path. Without one, the command is its name.
# Where releases name a package differently, write A|B: the first that apt knows is installed.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

wanted() {
	local group

	for group; do
		[ -d "$setup_dir/packages/$group" ] || die "no package group '$group'"
		awk '{ sub(/#.*/, "") } NF { print $1, (NF > 1 ? $2 : $1) }' \
			"$setup_dir/packages/$group"/*.list
	done | sort -u
}

is_present() {
	case $1 in
	pc:*) pkg-config --exists "${1#pc:}" 2>/dev/null ;;
	/*) [ -e "$1" ] ;;
	*) command -v "$1" >/dev/null ;;
	esac
}

name_missing() {
	local package probe status=0

	while read -r package probe; do
		is_present "$probe" && continue
		say "missing: ${probe/#pc:/the library } (on Debian, the package ${package%%|*})"
		status=1
	done <<<"$1"
	[ $status = 0 ] || die "this is neither Debian nor Ubuntu, so nothing was installed; install the above"
}

# The entries of which no alternative is installed.
not_installed() {
	local installed

	installed=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
	cut -d' ' -f1 <<<"$1" | uniq | awk -F'|' '
		NR == FNR { installed[$0]; next }
		{ for (i = 1; i <= NF; i++) if ($i in installed) next; print }' <(echo "$installed") -
}

# The first of an entry's alternatives that this release has.
choose() {
	local package

	for package in ${1//|/ }; do
		if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
			echo "$package"
			return
		fi
	done
	die "apt knows no package ${1//|/ or }"
}

install_missing() {
	local missing entry packages=() apt

	missing=$(not_installed "$1")
	[ -n "$missing" ] || return 0

	apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	if [ "$(id -u)" != 0 ]; then
		command -v sudo >/dev/null || die "there is no sudo, so install as root:" "${missing//$'\n'/ }"
		apt=(sudo "${apt[@]}")
	fi
	say "some packages are missing; refreshing apt's lists"
	"${apt[@]}" update || say "could not refresh the package lists; trying the old ones"
	for entry in $missing; do
		[[ $entry != *'|'* ]] || entry=$(choose "$entry")
		packages+=("$entry")
	done
	say "installing with apt-get: ${packages[*]}"
	"${apt[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null ||
		die "apt-get failed. On Ubuntu, some of these need the component 'universe'"
}

list=$(wanted "$@")
if has_apt; then
	install_missing "$list"
else
	name_missing "$list"
fi
