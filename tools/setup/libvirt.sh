#!/bin/bash
# SPDX-License-Identifier: MIT
# Unpacks Debian's libvirt and AppArmor, with their dependencies, into the cache as libvirt/.
# Nothing is installed, so no service starts: a guest adds the files that its root lacks.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

unpack_libvirt() {
	local all

	all=$(cache_apt apt-get -s --no-install-recommends install libvirt-daemon \
		libvirt-daemon-driver-qemu libvirt-clients apparmor acl | awk '/^Inst / { print $2 }')
	# libvirt-daemon-system has the configuration and the profiles. It depends on an init system,
	# which the guest does without.
	# shellcheck disable=SC2086 # a list of packages
	unpack_packages "$1" $all libvirt-daemon-system
}

cache_fill libvirt unpack_libvirt
