# SPDX-License-Identifier: MIT
# Both libraries hold all of libktrace too. The hooks write to its rings inline, and a preloaded one
# takes the place of libktrace.so, so that the program stays one producer.

FUNC_ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
FUNC_OWN_SOURCES := $(wildcard lib/func/*.c lib/func/$(FUNC_ARCH)/*.[cS])
FUNC_SOURCES := $(FUNC_OWN_SOURCES) $(call find,lib/write,*.c) $(COMMON_SOURCES)

$(call flags,$(FUNC_OWN_SOURCES),-fPIC -fvisibility=hidden -mgeneral-regs-only \
	-fno-stack-protector -fno-lto)
# These run with the program's vector registers live, so no loop may become a call of libc.
$(call flags,$(filter %.c,$(FUNC_OWN_SOURCES)),-fno-builtin)

$(call archive,$(O)/libktrace-func.a,$(call objects,$(FUNC_SOURCES)))
$(call shared_library,$(O)/libktrace-func.so,$(call objects,$(FUNC_SOURCES),obj-shared),\
	$(O)/obj-shared/libktrace-func.map)
$(O)/libktrace-func.so.1: private LIBS += -Wl,-z,nodelete -Wl,-z,now -Wl,-Bsymbolic-functions

# The hooks have no version, so that they also serve references to libc's.
$(O)/obj-shared/libktrace-func.map: lib/write/libktrace.map
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)sed '/^local:/,/\*;/d' $< >$@

USER_TARGETS += $(O)/libktrace-func.a $(O)/libktrace-func.so
