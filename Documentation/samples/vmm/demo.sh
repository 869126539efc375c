#!/bin/bash
# SPDX-License-Identifier: MIT
# What 'make demo' runs in its guest, where the module is already loaded.

set -euo pipefail
PATH=${KTRACE_TEST_BUILD:?this script runs in the guest of make demo}:$PATH
cd "$(mktemp -d)"

step() {
	printf '\n# %s\n$ %s\n' "$1" "$2"
	eval "$2"
}

step 'Record the kvm events of a VMM. Nothing on this line mentions ktrace.' \
	'trace-cmd record -q -e kvm ktrace-sample-vmm --requests 1'
step "The VMM's own events (print) stand between the exit that they serve and the next entry." \
	"trace-cmd report | grep -E 'kvm_(entry|pio|userspace_exit):|print:'"
step 'The VMM has ended, and its events are still in /dev/ktrace. That needs no recorder.' \
	'ktrace-dump'
step 'Now one request of twenty is slow. Record KVM, the scheduler and the VMM.' \
	'ktrace record --vm -o vm.ktrace -- ktrace-sample-vmm -n 20 --delay worker --delay-ms 200'
step 'Which request was it, and why?' \
	'ktrace report --slowest 1 vm.ktrace'
printf '\nThese times are those of an emulated machine. The annotations are in %s.\n' \
	'Documentation/samples/vmm/{vcpu,device}.c'
