# SPDX-License-Identifier: MIT
COMPOSE := $(O)/selftests/export/compose
$(call program,$(COMPOSE),$(call objects,selftests/export/compose.c) $(INTERNAL_ARCHIVES))
$(COMPOSE): private LIBS += $(INTERNAL_LIBS)
TEST_HELPERS += $(COMPOSE)

.PHONY: test-perfetto
HELP += test-perfetto "read exports with Perfetto's own trace processor"
test-perfetto:
	$(Q)$(call setup,build guest perfetto,6.12)
	$(Q)tools/setup/perfetto.sh >/dev/null
	$(Q)$(MAKE) test SUITE=perfetto WHERE=native
