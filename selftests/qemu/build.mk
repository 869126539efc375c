# SPDX-License-Identifier: MIT

QEMU_RELEASES := 7.2 10
CLEAN += $(O)/qemu

.PHONY: test-qemu
HELP += test-qemu "build Debian's QEMU 7.2 and 10 on ktrace, and test them"
test-qemu:
	$(Q)$(call setup,build emulator qemu,$(QEMU_RELEASES:%=qemu-%))
	$(Q)$(MAKE) $(PARALLEL) $(QEMU_INPUTS)
	$(Q)for release in $(QEMU_RELEASES); do \
		selftests/qemu/build-qemu.sh $(O) $$release || exit; done
	$(Q)$(MAKE) test SUITE=qemu WHERE=$(or $(WHERE),$(QEMU_PLACES))

QEMU_INPUTS := $(O)/libktrace.so $(O)/ktrace.pc $(O)/ktrace-add-to-qemu
QEMU_PLACES := native,6.12,newest
