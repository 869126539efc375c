# SPDX-License-Identifier: MIT
# $(O)/ktrace.ko is for KDIR; $(O)/kmod/NAME/ktrace.ko is for the kernel NAME in the cache.

KDIR ?= /lib/modules/$(shell uname -r)/build
KMOD_OPTIONS := $(foreach name,$(sort $(filter CONFIG_KTRACE%,$(.VARIABLES))),$(name)=$($(name)))
KMOD_SOURCES := Kconfig $(call find,kmod lib/common/abi include/uapi,*.[ch]) $(wildcard kmod/Kbuild)
KMOD_INPUTS := $(KMOD_SOURCES) tools/make/kbuild.sh tools/make/kconfig.awk \
	$(call stamp,kmod,$(KMOD_SOURCES) $(KMOD_OPTIONS) $(VERSION) $(CROSS_COMPILE) $(KCFLAGS))

# $(call kbuild,KERNEL-HEADERS,OUTPUT-DIR[,KBUILD-ARGUMENTS])
kbuild = MAKE='$(MAKE)' tools/make/kbuild.sh $1 $2 $(if $(Q),-s) KTRACE_VERSION=$(VERSION) \
	$(KMOD_OPTIONS) $3

$(O)/ktrace.ko: $(KMOD_INPUTS) $(wildcard $(KDIR)/Module.symvers) $(call stamp,kdir,$(KDIR))
	@[ -e $(KDIR)/Makefile ] || { printf '%s\n' $(NO_HEADERS) >&2; exit 1; }
	$(call say,KBUILD)
	+$(Q)$(call kbuild,$(KDIR),$(O)/kbuild)
	$(Q)cp $(O)/kbuild/ktrace.ko $@

$(O)/kmod/%/ktrace.ko: $(KMOD_INPUTS) $(CACHE)/kernels/%/build/Module.symvers
	$(call say,KBUILD)
	+$(Q)$(call kbuild,$(CACHE)/kernels/$*/build,$(@D))
	$(Q)touch $@

NO_HEADERS = 'ktrace.ko was not built: there are no kernel headers in $(KDIR).' \
	'Install them (on Debian, linux-headers-$(shell uname -r)) or name them with KDIR=DIR.' \
	"The libraries and tools work without it, and 'make demo' tries it in a virtual machine."

CLEAN += $(O)/ktrace.ko $(O)/kbuild $(O)/kmod

.PHONY: kmod kmod-missing
HELP += kmod 'the module only'
ifeq ($(CONFIG_KTRACE),n)
kmod:
	@echo 'ktrace.ko was not built: CONFIG_KTRACE=n.'
else
kmod: $(O)/ktrace.ko
endif

kmod-missing: user
	@printf '%s\n' $(NO_HEADERS)

# Headers that the caller named must be there; the running kernel's may not be.
all: $(if $(wildcard $(KDIR)/Makefile)$(filter-out file,$(origin KDIR)),kmod,kmod-missing)
