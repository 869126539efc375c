# SPDX-License-Identifier: MIT

VMM_DIR := Documentation/samples/vmm

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
$(call program,$(O)/ktrace-sample-vmm,\
	$(call objects,$(wildcard $(VMM_DIR)/*.c $(VMM_DIR)/*.S)) $(O)/libktrace.a)

# Calls stay calls, so that the trace reads as the source does.
$(call flags,$(VMM_DIR)/guest,$$(FREESTANDING_FLAGS) -pg -mfentry -fno-inline \
	-fno-optimize-sibling-calls)
$(O)/ktrace-sample-guest: $(call objects,$(wildcard $(VMM_DIR)/guest/*.c)) $(O)/libktrace-guest.a
	$(call say,LD)
	$(Q)$(CC) -nostdlib -static -Wl,-Ttext-segment=0x100000,-e,guest_start -o $@ $^
USER_TARGETS += $(O)/ktrace-sample-vmm $(O)/ktrace-sample-guest
endif

.PHONY: demo
CLEAN += $(O)/demo
HELP += demo 'set up, then trace the sample VMM beside kvm in an emulated machine'
demo: guest
	@echo 'Booting Linux $(K) under QEMU. The module is loaded only in there.'
	$(Q)$(GUEST) --keep $(O)/demo -- $(VMM_DIR)/demo.sh /run/guest/share
	@echo 'The page is $(O)/demo/report.html. Documentation/tutorial.md explains the report.'
