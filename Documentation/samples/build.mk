# SPDX-License-Identifier: MIT

# Debian's emulator hangs a nested Linux once in a few thousand reads, hence the bound and the retry.
QEMU_DEMO = $(GUEST) --icount --timeout 400 --keep $(O)/demo -- \
	Documentation/samples/qemu/demo.py /run/guest/share

.PHONY: demo
CLEAN += $(O)/demo
HELP += demo 'set up, then trace the sample VMM and a real QEMU in an emulated machine'
demo: guest
	@echo 'Booting Linux $(K) under QEMU. The module is loaded only in there.'
	$(Q)$(GUEST) -- Documentation/samples/vmm/demo.sh
	$(Q)$(QEMU_DEMO) || { echo 'Trying that once more.'; $(QEMU_DEMO); }
	@echo 'The page is $(O)/demo/report.html. Documentation/tutorial.md explains the report.'
