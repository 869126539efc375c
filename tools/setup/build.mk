# SPDX-License-Identifier: MIT

# The kernels that guests boot and that lint builds the module for.
KERNELS := 6.1 6.12

# $(call setup,PACKAGE-GROUPS[,CACHE-ITEMS]): a command that provides them.
setup = tools/setup/packages.sh $1 && tools/setup/fetch.sh $2

.PHONY: setup
HELP += setup 'install the packages that the libraries and tools need'
setup:
	$(Q)$(call setup,build)
