# SPDX-License-Identifier: MIT

# The pkg-config modules that the library needs. Any build.mk may add to them.
READ_PKGS += libzstd
READ_LIBS = $(call pkg_libs,$(READ_PKGS))
READ_SOURCES := $(call find,lib/read lib/util,*.c) $(wildcard lib/store/*.c) $(COMMON_SOURCES)

$(call flags,lib/read lib/store lib/util,-fPIC -fvisibility=hidden $$(call pkg_cflags,$$(READ_PKGS)))
$(call archive,$(O)/libktrace-read.a,$(call objects,$(READ_SOURCES)))
$(call shared_library,$(O)/libktrace-read.so,$(call objects,$(READ_SOURCES),obj-shared),\
	lib/read/libktrace-read.map)
$(O)/libktrace-read.so.1: private LIBS += $(READ_LIBS)

USER_TARGETS += $(O)/libktrace-read.a $(O)/libktrace-read.so
