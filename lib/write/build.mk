# SPDX-License-Identifier: MIT

WRITE_SOURCES := $(call find,lib/write,*.c) $(COMMON_SOURCES)

$(call flags,lib/write,-fPIC -fvisibility=hidden)
$(call archive,$(O)/libktrace.a,$(call objects,$(WRITE_SOURCES)))
$(call shared_library,$(O)/libktrace.so,$(call objects,$(WRITE_SOURCES),obj-shared),\
	$(wildcard lib/write/libktrace.map))
$(O)/libktrace.so.1: private LIBS += -Wl,-z,nodelete

# For use from the checkout: PKG_CONFIG_PATH=build pkg-config --cflags --libs ktrace
$(O)/ktrace.pc: $(call stamp,ktrace.pc,$(VERSION) $(CURDIR) $(abspath $(O)))
	$(call say,GEN)
	$(Q)printf '%s\n' 'includedir=$(CURDIR)/include' 'libdir=$(abspath $(O))' '' \
		'Name: ktrace' 'Description: Tracing for virtual machine monitors' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
		'Libs: -L$${libdir} -Wl,-rpath,$${libdir} -lktrace' 'Libs.private: -pthread' >$@

USER_TARGETS += $(O)/libktrace.a $(O)/libktrace.so $(O)/ktrace.pc
