# SPDX-License-Identifier: MIT
# ktrace-add-to-qemu is a zip archive like ktrace-gen, and carries the files that it adds.

ADD_TO_QEMU_FILES := $(sort $(wildcard tools/integration/qemu/*.py tools/integration/qemu/*.[ch] \
	tools/ktrace-gen/ktrace_gen/*.py))
USER_TARGETS += $(O)/ktrace-add-to-qemu

$(O)/ktrace-add-to-qemu: tools/ktrace-gen/pack.py $(ADD_TO_QEMU_FILES) \
		$(call stamp,ktrace-add-to-qemu,$(VERSION) $(ADD_TO_QEMU_FILES))
	$(call say,GEN)
	$(Q)python3 -B $< $@ $(VERSION) qemu.add_to_qemu 3.9 $(ADD_TO_QEMU_FILES)

$(O)/lint/mypy/tools/integration/qemu.ok: export MYPYPATH := tools/ktrace-gen
