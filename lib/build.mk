# SPDX-License-Identifier: MIT
# The libraries that only the tools and the tests use are one archive, which is not installed.

INTERNAL_DIRS := lib/analysis lib/record lib/store/control
# The pkg-config modules that they need. Any build.mk may add to them.
INTERNAL_PKGS += liburing
INTERNAL_ARCHIVES := $(O)/obj/libktrace-internal.a $(O)/libktrace-read.a
INTERNAL_LIBS = $(call pkg_libs,$(INTERNAL_PKGS)) $(READ_LIBS) -lm

$(call flags,$(INTERNAL_DIRS),$$(call pkg_cflags,$$(INTERNAL_PKGS) $$(READ_PKGS)))
$(call archive,$(firstword $(INTERNAL_ARCHIVES)),$(call objects,$(call find,$(INTERNAL_DIRS),*.c)))
