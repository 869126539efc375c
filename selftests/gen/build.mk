# SPDX-License-Identifier: MIT
# A program that fires every event that Debian's QEMU declares. It is slow to compile, so make does.

QEMU_EVENTS := /usr/share/qemu/trace-events-all
GEN_QEMU := $(O)/selftests/gen/qemu
TEST_HELPERS += $(GEN_QEMU)/fire

$(GEN_QEMU)/trace.c: $(QEMU_EVENTS) $(O)/ktrace-gen
	$(call say,GEN)
	$(Q)$(O)/ktrace-gen -o $(@D) $<

$(GEN_QEMU)/fire.c: selftests/gen/firing.py $(QEMU_EVENTS)
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)python3 -B $^ >$@

$(GEN_QEMU)/%.o: $(GEN_QEMU)/%.c $(GEN_QEMU)/trace.c include/ktrace/site.h $(COMPILE_STAMP)
	$(call say,CC)
	$(Q)$(CC) $(c_flags) -O0 -g0 -Werror -c -o $@ $<

$(call program,$(GEN_QEMU)/fire,$(GEN_QEMU)/fire.o $(GEN_QEMU)/trace.o $(O)/libktrace.a)
