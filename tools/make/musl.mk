# SPDX-License-Identifier: MIT
# musl-gcc is the system's compiler with another libc. It sees neither the kernel's headers nor the
# system's libraries, so it is lent those headers, and builds what needs nothing but libc.

MUSL_HEADERS := $(O)/obj/kernel-headers
BASE_FLAGS += -idirafter $(MUSL_HEADERS)
COMPILE_NEEDS += $(MUSL_HEADERS)

# Only these three folders: the rest of /usr/include is glibc's.
$(MUSL_HEADERS):
	$(Q)mkdir -p $@
	$(Q)ln -s /usr/include/linux /usr/include/asm-generic $(firstword \
		$(wildcard /usr/include/$(shell $(CC) -print-multiarch)/asm) /usr/include/asm) $@

buildable = $(filter $(addprefix $(O)/,libktrace.% libktrace-func.a libktrace-guest.a \
	ktrace.pc),$1) musl-note

.PHONY: musl-note
musl-note:
	@echo '$(CC) builds libktrace, libktrace-func.a and libktrace-guest. The tools and the rest'
	@echo "need the system's libraries: build them with plain 'make', in another folder (O=DIR)."
