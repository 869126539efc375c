# SPDX-License-Identifier: MIT

LAUNCHERS := $(O)/selftests/launchers

# A jail has no libraries.
$(LAUNCHERS)/progs/vm: private LIBS += -static

$(LAUNCHERS)/preloaded.so: selftests/launchers/progs/vm.c $(O)/libktrace.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) -Iinclude -DPRELOADED -shared -fPIC -o $@ $^

.PHONY: test-libvirt
HELP += test-libvirt "follow the manual's recipe under Debian's libvirtd, in a guest"
test-libvirt:
	$(Q)$(call setup,build guest test,$(K))
	$(Q)tools/setup/libvirt.sh
	$(Q)$(MAKE) $(PARALLEL) guest-programs $(LAUNCHERS)/preloaded.so
	$(Q)$(GUEST) --timeout 1800 -- $(CURDIR)/selftests/launchers/libvirt.sh $(CACHE) $(K) $(abspath $(O))
