# SPDX-License-Identifier: MIT

# The pkg-config modules that the tool needs beyond the library's. Any build.mk may add to them.
TOOL_PKGS += jansson
TOOL_SOURCES := $(call find,tools/ktrace,*.c)

$(call flags,tools/ktrace,-Itools/ktrace $$(call pkg_cflags,$$(TOOL_PKGS) $$(READ_PKGS)))
$(call program,$(O)/ktrace,$(call objects,$(TOOL_SOURCES)) $(INTERNAL_ARCHIVES))
$(O)/ktrace: private LIBS += $(call pkg_libs,$(TOOL_PKGS)) $(INTERNAL_LIBS)

# One program, which looks at the name that it was called by.
$(O)/ktrace-dump: $(O)/ktrace
	$(Q)ln -sf $(<F) $@

USER_TARGETS += $(O)/ktrace $(O)/ktrace-dump
