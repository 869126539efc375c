# SPDX-License-Identifier: MIT
# ktrace-gen is one file: a zip archive that Python runs.

GEN_MODULES := $(sort $(wildcard tools/ktrace-gen/ktrace_gen/*.py))
USER_TARGETS += $(O)/ktrace-gen

$(O)/ktrace-gen: tools/ktrace-gen/pack.py $(GEN_MODULES) \
		$(call stamp,ktrace-gen,$(VERSION) $(GEN_MODULES))
	$(call say,GEN)
	$(Q)python3 -B $< $@ $(VERSION) ktrace_gen.cli 3.11 $(GEN_MODULES)
