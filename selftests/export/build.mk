# SPDX-License-Identifier: MIT
COMPOSE := $(O)/selftests/export/compose
$(call program,$(COMPOSE),$(call objects,selftests/export/compose.c) $(O)/libktrace-read.a)
$(COMPOSE): private LIBS += $(READ_LIBS)
TEST_HELPERS += $(COMPOSE)
