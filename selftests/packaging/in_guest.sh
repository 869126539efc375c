#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: in_guest.sh DEB-DIR KERNEL-CACHE SOURCE-TREE
# Installs ktrace on a throw-away layer over the guest's root, and does the main job with it.

set -Eeuo pipefail
debs=$1
kernel=$2
samples=$3/Documentation/samples
release=$(uname -r)
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

[ -d /run/guest ] || { echo 'this changes the system, and so runs only in a guest' >&2; exit 1; }
insmod "$kernel/root/lib/modules/$release/kernel/fs/overlayfs/overlay.ko"
for dir in /usr /etc /var; do
	mkdir -p "/tmp/layer$dir"/{upper,work}
	mount -t overlay overlay "$dir" \
		-o "lowerdir=$dir,upperdir=/tmp/layer$dir/upper,workdir=/tmp/layer$dir/work"
done
mkdir -p "/lib/modules/$release"
ln -sfn "$kernel/build" "/lib/modules/$release/build"
cd /tmp
: >log
trap 'cat log; echo "not ok - $BASH_COMMAND"' ERR

# The sample VMM's own sources, built away from the tree with pkg-config alone.
main_job() {
	rm -rf vmm
	cp -r "$samples/vmm" vmm
	# shellcheck disable=SC2046 # the flags are meant to split
	cc -D_GNU_SOURCE -DKTRACE_VERSION="\"$(pkg-config --modversion ktrace)\"" -pthread \
		-o vmm/vmm vmm/*.[cS] $(pkg-config --cflags --libs ktrace)
	ldd vmm/vmm >log
	grep -q "$2/.*libktrace.so.1" log
	trace-cmd record -e kvm vmm/vmm >log 2>&1
	trace-cmd report | grep -A3 kvm_userspace_exit >log
	grep -q ' Enter: ' log
	"$3/ktrace-dump" >log
	grep -q 'Vcpu:' log
	ktrace clear
	echo "ok - $1: a program that pkg-config built stands between kvm's events"
}

dpkg --no-triggers --force-depends -i "$debs"/test/dkms_*.deb >log 2>&1
dpkg --no-triggers -i "$debs"/*.deb >log 2>&1
ldconfig
getent group ktrace >/dev/null
modprobe ktrace || { cat log /var/lib/dkms/ktrace/*/build/make.log; exit 1; }
echo 'ok - the packages install, and DKMS builds a module that loads'
main_job 'from the packages' /lib /usr/bin

dpkg --no-triggers -r {ktrace,libktrace1,libktrace-read1}{,-dbgsym} libktrace-dev >log 2>&1
cp -a "$debs/test/staged/usr/local/." /usr/local
ldconfig
hash -r
main_job "from a clone's make install" /usr/local/lib /usr/local/bin
