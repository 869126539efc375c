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
