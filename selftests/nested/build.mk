# SPDX-License-Identifier: MIT

# The nested guest has no libraries. Tests of any area may boot one, and so may 'make guest'.
DISKLOAD := $(O)/selftests/nested/progs/diskload
$(DISKLOAD): private LIBS += -static
guest-programs: $(DISKLOAD)
test-programs: $(if $(TEST_KERNELS),$(DISKLOAD))

.PHONY: test-nested
HELP += test-nested 'run the long tests that boot Linux inside the guest'
test-nested:
	$(Q)$(MAKE) test SUITE=nested WHERE=$(or $(WHERE),6.12$(COMMA)newest)
COMMA := ,
