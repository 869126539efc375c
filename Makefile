# SPDX-License-Identifier: MIT
# Every folder describes its own targets in a build.mk, with the helpers of tools/make/rules.mk.

VERSION := 0.1.0

ifneq ($(origin O),command line)
O := build
endif
override O := $(patsubst %/,%,$(O))
ifneq ($(filter $(abspath $(O)/)/%,$(CURDIR)/)$(filter 0,$(words $(O))),)
$(error O=$(O) must not be the source tree or a folder above it)
endif

.PHONY: all user clean help
all: user

include tools/make/rules.mk
include $(sort $(call find,kmod lib tools selftests Documentation,build.mk))
-include $(OBJECTS:.o=.d)

user: $(call buildable,$(USER_TARGETS))

clean:
	$(Q)rm -rf $(sort $(CLEAN) $(USER_TARGETS))
	$(Q)[ ! -d $(O) ] || rmdir --ignore-fail-on-non-empty $(O)

help:
	@echo 'Targets:'
	@printf '  %-12s %s\n' \
		all 'the libraries, the tools and, given kernel headers, the module' \
		user 'the libraries and tools only' \
		$(HELP) \
		clean 'remove what was built'
	@echo 'Variables:'
	@printf '  %-12s %s\n' \
		O=DIR 'the build folder (build)' \
		KDIR=DIR "the kernel headers (the running kernel's)" \
		CONFIG_X=V 'an option of Kconfig' \
		V=1 'show commands' \
		'CC, CFLAGS' 'and CXX, CXXFLAGS, CPPFLAGS, LDFLAGS, CROSS_COMPILE: as usual'
