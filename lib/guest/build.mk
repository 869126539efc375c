# SPDX-License-Identifier: MIT

# For code that runs with no operating system. They undo what CFLAGS or a distribution may add.
FREESTANDING_FLAGS := -ffreestanding -fPIE -mgeneral-regs-only -mno-red-zone -fno-stack-protector \
	-fno-sanitize=all -fno-lto -fno-profile-arcs -fno-strict-aliasing -U_FORTIFY_SOURCE

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
FREESTANDING_SOURCES := $(wildcard lib/guest/*.c lib/guest/*.S)
$(call flags,$(filter %.c,$(FREESTANDING_SOURCES)),$(FREESTANDING_FLAGS))
$(call archive,$(O)/libktrace-guest.a,$(call objects,$(FREESTANDING_SOURCES)))
USER_TARGETS += $(O)/libktrace-guest.a
endif
