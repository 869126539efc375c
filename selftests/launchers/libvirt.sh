#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: libvirt.sh CACHE KERNEL BUILD
# Starts a VM under libvirtd after each step of the manual's recipe. Until the last step, the VM is
# untraced and `ktrace status` names what is missing. The VM is Debian's QEMU with one site preloaded.

set -euo pipefail
if [ -z "${KTRACE_TEST_KERNEL:-}" ]; then
	echo "$0 changes /etc and starts servers, so it runs only in a test guest" >&2
	exit 2
fi
cache=$1 kernel=$2 build=$3
recipe=$(cd "$(dirname "$0")/../../tools/integration/libvirt" && pwd)
PATH=$build:$PATH:/usr/sbin
trap '[ $? = 0 ] || tail -n 20 /tmp/libvirtd.log /var/log/libvirt/qemu/*.log <(dmesg)' EXIT

# What the packages' installation would do, in memory over the read-only root.
install_libvirt() {
	local dir

	modprobe -d "$cache/kernels/$kernel/root" overlay
	for dir in etc usr var; do
		mkdir -p /tmp/upper/$dir /tmp/work/$dir
		mount -t overlay overlay /$dir \
			-o "lowerdir=/$dir:$cache/libvirt/$dir,upperdir=/tmp/upper/$dir,workdir=/tmp/work/$dir"
	done
	cp -an "$cache"/libvirt/{bin,lib,sbin} /usr
	cp "$build/selftests/launchers/preloaded.so" /usr/lib/ktrace-preloaded.so
	# libvirtd would start each of them to ask what it can do.
	find /usr/bin/qemu-system-* ! -name qemu-system-x86_64 -delete
	echo 'libvirt-qemu:x:64055:64055::/var/lib/libvirt:/bin/false' >>/etc/passwd
	echo 'libvirt-qemu:x:64055:' >>/etc/group
	echo 'stdio_handler = "file"' >>/etc/libvirt/qemu.conf
	mkdir -p /etc/apparmor.d/local/abstractions
	touch /etc/apparmor.d/local/{abstractions/libvirt-qemu,usr.sbin.libvirtd}
	mount -t securityfs securityfs /sys/kernel/security
	apparmor_parser --skip-cache --add /etc/apparmor.d/usr.sbin.libvirtd
}

start_libvirtd() {
	rm -f /run/libvirt/libvirt-sock
	libvirtd >>/tmp/libvirtd.log 2>&1 &
	libvirtd=$!
	until [ -S /run/libvirt/libvirt-sock ]; do
		kill -0 $libvirtd
		sleep 1
	done
}

stop_libvirtd() {
	kill $libvirtd
	wait $libvirtd || true
}

# start_vm NAME
start_vm() {
	virsh -q -c qemu:///system create --paused /dev/stdin <<-EOF
		<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
		  <name>$1</name>
		  <memory unit='MiB'>16</memory>
		  <os><type arch='x86_64' machine='pc'>hvm</type></os>
		  <devices><controller type='usb' model='none'/><memballoon model='none'/></devices>
		  <seclabel type='dynamic' model='apparmor' relabel='yes'/>
		  <qemu:commandline>
		    <qemu:env name='LD_PRELOAD' value='/usr/lib/ktrace-preloaded.so'/>
		  </qemu:commandline>
		</domain>
	EOF
	pid=$(cat "/run/libvirt/qemu/$1.pid")
}

# expect WHAT TEXT COMMAND...
expect() {
	local output

	output=$("${@:3}" 2>&1) || true
	if [[ $output != *"$2"* ]]; then
		printf 'not ok - %s: no "%s" in\n%s\n' "$1" "$2" "$output"
		exit 1
	fi
	echo "ok - $1"
}

install_libvirt
start_libvirtd
start_vm stock
expect "libvirt's own /dev lacks the device" cgroup_device_acl ktrace status -p "$pid"

cat "$recipe/qemu.conf" >>/etc/libvirt/qemu.conf
stop_libvirtd
start_libvirtd
start_vm listed
expect "libvirt's user may not open it" 'user 64055, may not write' ktrace status -p "$pid"

# The guest has no udev, so run the rule's command.
read -ra command < <(sed -n 's/.*RUN+="\(.*\)"/\1/p' "$recipe/61-ktrace-libvirt.rules")
"${command[@]}"
start_vm permitted
expect 'AppArmor refuses it' 'AppArmor profile libvirt-' ktrace status -p "$pid"

cat "$recipe/apparmor" >>/etc/apparmor.d/local/abstractions/libvirt-qemu
echo 'KTRACE_EVENTS=vm:chosen_by_the_file' >/etc/ktrace.conf
start_vm shop
expect 'the VM is traced' '"text":"started"' ktrace-dump --format json -p "$pid"
expect 'it has its name' '"instance":"shop"' ktrace-dump --format json -p "$pid"
expect 'it read its settings' chosen_by_the_file ktrace status -p "$pid"
expect 'it is still confined' '(enforce)' cat "/proc/$pid/attr/current"
expect "libvirt's user can read nothing" 'Permission denied' \
	setpriv --reuid 64055 --regid 64055 --clear-groups head -c 1 /dev/ktrace
