# SPDX-License-Identifier: MIT

VMM_DIR := Documentation/samples/vmm

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
$(call program,$(O)/ktrace-sample-vmm,\
	$(call objects,$(wildcard $(VMM_DIR)/*.c $(VMM_DIR)/*.S)) $(O)/libktrace.a)
USER_TARGETS += $(O)/ktrace-sample-vmm
endif

.PHONY: demo
HELP += demo 'set up, then trace the sample VMM beside kvm in an emulated machine'
demo: guest
	@echo 'Booting Linux $(K) under QEMU. The module is loaded only in there.'
	$(Q)$(GUEST) -- $(VMM_DIR)/demo.sh
