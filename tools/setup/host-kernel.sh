#!/bin/bash
# SPDX-License-Identifier: MIT
# Makes kernels/host in the cache out of links to a kernel that is installed on this machine: the
# running one if it will do, else the latest that will. Guests boot it; the machine's is not touched.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

image_of() {
	local image

	for image in "/lib/modules/$1/vmlinuz" "/boot/vmlinuz-$1"; do
		[ ! -r "$image" ] || echo "$image"
	done | sed -n 1p
}

# Why a guest cannot boot that release; nothing if it can.
problem_with() {
	local release=$1 module

	if [ -z "$(image_of "$release")" ]; then
		echo "its image, /boot/vmlinuz-$release, is missing or cannot be read"
	elif [ ! -e "/lib/modules/$release/build/Module.symvers" ]; then
		echo "its headers, /lib/modules/$release/build, are missing"
	else
		for module in virtio_pci 9pnet_virtio 9p kvm_amd; do
			modprobe -C /dev/null -S "$release" --show-depends $module >/dev/null 2>&1 ||
				echo "it lacks the module $module"
		done | sed -n 1p
	fi
}

link_kernel() {
	local release=$1 dir=$cache/kernels/host-$1

	mkdir -p "$dir/root/lib/modules"
	ln -sfn "/lib/modules/$release" "$dir/root/lib/modules/$release"
	ln -sfn "/lib/modules/$release/build" "$dir/build"
	ln -sfn "$(image_of "$release")" "$dir/vmlinuz"
	[ "$(readlink "$cache/kernels/host")" = "host-$release" ] ||
		ln -sfn "host-$release" "$cache/kernels/host"
}

problems=()
for release in $({ uname -r && { ls -vr /lib/modules 2>/dev/null || true; }; } | awk '!seen[$0]++'); do
	problem=$(problem_with "$release")
	if [ -z "$problem" ]; then
		link_kernel "$release"
		exit
	fi
	problems+=("a guest cannot boot Linux $release: $problem")
done
printf 'setup: %s\n' "${problems[@]}" >&2
die "install a kernel that has 9p and KVM, with its modules and headers (on Fedora: kernel-core," \
	"kernel-modules and kernel-devel; on Arch: linux and linux-headers), or work in a Debian container"
