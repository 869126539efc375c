# SPDX-License-Identifier: MIT

CLEAN += $(O)/in-tree

.PHONY: test-debug test-in-tree
HELP += test-debug 'run the guest tests under KASAN, UBSAN, lockdep and kmemleak; T= picks some'
test-debug:
	$(Q)$(if $(T),:,$(MAKE) test-in-tree)
	$(Q)$(MAKE) test WHERE=debug

# The parameter's value shows that the kernel's configuration reached the module.
test-in-tree:
	$(Q)$(call setup,build guest,debug)
	$(call say,KBUILD,$(O)/in-tree/ktrace.ko)
	$(Q)selftests/host/in-tree.sh $(CACHE)/kernels/debug $(O)/in-tree
	$(Q)python3 -B selftests/guest/guest.py --build $(O) --kernel debug --no-module -- sh -c \
		'insmod "$$KTRACE_TEST_BUILD/in-tree/ktrace.ko" && \
		grep -qx 77 /sys/module/ktrace/parameters/user_producers && rmmod ktrace'
