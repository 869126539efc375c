#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: packages.sh GROUP...
# Installs, on Debian, what packages/GROUP/*.list names and is missing; elsewhere, names it.
#
# A line of a list is a Debian package, then how to recognise it on other systems: a command,
# pc:NAME for a pkg-config module, or an absolute path. Without one, the command is its name.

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
		say "missing: ${probe/#pc:/the library } (on Debian, the package $package)"
		status=1
	done <<<"$1"
	[ $status = 0 ] || die "this is not Debian, so nothing was installed; install the above"
}

install_missing() {
	local packages installed missing apt

	mapfile -t packages < <(cut -d' ' -f1 <<<"$1" | uniq)
	installed=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' "${packages[@]}" 2>/dev/null |
		sed -n 's/^installed //p') || true
	mapfile -t missing < <(printf '%s\n' "${packages[@]}" | grep -vxFf <(echo "$installed"))
	[ ${#missing[@]} != 0 ] || return 0

	say "installing with apt-get: ${missing[*]}"
	apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	if [ "$(id -u)" != 0 ]; then
		command -v sudo >/dev/null || die "that needs root, and there is no sudo"
		apt=(sudo "${apt[@]}")
	fi
	"${apt[@]}" update || say "could not refresh the package lists; trying the old ones"
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

list=$(wanted "$@")
if is_debian; then
	install_missing "$list"
else
	name_missing "$list"
fi
