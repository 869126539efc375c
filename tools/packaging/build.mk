# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PACKAGING := $(O)/packaging
DIST := ktrace-$(VERSION)
CLEAN += $(PACKAGING) $(O)/deb $(O)/$(DIST).tar.gz

INSTALLER = BUILD='$(O)' VERSION=$(VERSION) DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' \
	LIBDIR='$(LIBDIR)' READ_PKGS='$(strip $(READ_PKGS))' tools/packaging/install.sh

# The commands' pages are made from their --help, which a cross build cannot run.
$(PACKAGING)/man.stamp: tools/packaging/manpages.py $(O)/ktrace $(O)/ktrace-gen \
		$(O)/ktrace-add-to-qemu $(wildcard include/ktrace/*.h Documentation/api.md)
	$(call say,MAN,$(PACKAGING)/man)
	$(Q)rm -rf $(PACKAGING)/man
	$(Q)python3 -B $< $(VERSION) $(PACKAGING)/man $(if $(CROSS_COMPILE),,$(O))
	@touch $@
TEST_HELPERS += $(O)/selftests/packaging/ready
$(O)/selftests/packaging/ready: $(PACKAGING)/man.stamp
	@mkdir -p $(@D) && touch $@

.PHONY: install install-user uninstall dist deb abi-check abi-update test-packages
HELP += install 'install under PREFIX (/usr/local) and DESTDIR, with the module for DKMS'
HELP += install-user 'the same without the module'
HELP += uninstall 'remove what those installed'
install: user $(PACKAGING)/man.stamp
	$(Q)$(INSTALLER) install user module
install-user: user $(PACKAGING)/man.stamp
	$(Q)$(INSTALLER) install user
uninstall:
	$(Q)$(INSTALLER) remove user module

HELP += dist 'a source tarball, of the last commit in a checkout'
dist:
	$(call say,DIST,$(O)/$(DIST).tar.gz)
	@mkdir -p $(O)
	$(Q)if [ -e .git ]; then git archive --prefix=$(DIST)/ -o $(O)/$(DIST).tar.gz HEAD; else \
		tar -czf $(O)/$(DIST).tar.gz --transform 's,^,$(DIST)/,S' \
			$(filter-out $(O) build . ..,$(wildcard * .*)); fi

HELP += deb "Debian packages of that tarball, in $(O)/deb"
deb:
	$(Q)$(call setup,build deb)
	$(Q)$(MAKE) dist
	$(Q)tools/packaging/deb.sh $(O)/$(DIST).tar.gz $(VERSION) $(O)/deb

HELP += test-packages 'build the packages, then install and use them in a guest'
test-packages: deb
	$(Q)$(call setup,guest test,6.1)
	$(Q)$(MAKE) $(O)/kmod/6.1/ktrace.ko
	$(Q)selftests/packaging/packages.sh $(abspath $(O)) $(CACHE)/kernels/6.1

HELP += abi-check "compare the libraries' ABI with the baseline; abi-update replaces that"
abi-check abi-update:
	$(Q)$(call setup,build deb)
	$(Q)$(MAKE) $(PARALLEL) $(O)/libktrace.so $(O)/libktrace-read.so
	$(Q)tools/packaging/abi.sh $(@:abi-%=%) $(O)
