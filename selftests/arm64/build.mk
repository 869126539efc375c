# SPDX-License-Identifier: MIT
# The whole build again in $(O)/arm64, against the arm64 Debian in the cache, and its tests.

ARM64_KERNEL := 6.12-arm64
ARM64_SYSTEM := $(CACHE)/systems/arm64
ARM64_TESTS := arm64/machine_test safety/storm_test read/stress_test kmod/attach_test \
	kmod/reader_test
CLEAN += $(O)/arm64

# libclang's headers are the same everywhere, so the host's serve.
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64_SYSTEM) PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$(ARM64_SYSTEM)/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) $(PARALLEL) O=$(O)/arm64 CROSS_COMPILE=aarch64-linux-gnu- PKG_CONFIG=pkg-config \
	CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_SYSTEM)' \
	CXX='aarch64-linux-gnu-g++ --sysroot=$(ARM64_SYSTEM)' CPPFLAGS='-idirafter /usr/include'
run_arm64_tests = python3 -B selftests/guest/run_tests.py $(if $(Q),,--verbose)

.PHONY: arm64 test-arm64
HELP += arm64 'set up, and cross-build the libraries, tools and module in $(O)/arm64'
arm64:
	$(Q)$(call setup,build guest arm64,$(ARM64_KERNEL))
	+$(Q)$(ARM64_MAKE) guest-programs K=$(ARM64_KERNEL)

HELP += test-arm64 'test that build on an arm64 kernel and under qemu-user'
test-arm64: arm64
	$(Q)$(call setup,test,source)
	$(Q)ln -sfn $(ARM64_SYSTEM) $(O)/arm64/system
	+$(Q)$(ARM64_MAKE) $(ARM64_TESTS:%=$(O)/arm64/selftests/%) \
		$(patsubst %,$(O)/arm64/selftests/%,arm64/progs/shapes safety/progs/storm read/progs/emit)
	$(Q)$(MAKE) $(PARALLEL) test-programs TEST_NAMES=arm64/cross_test
	$(Q)$(run_arm64_tests) --build $(O)/arm64 --where $(ARM64_KERNEL) $(ARM64_TESTS)
	$(Q)$(run_arm64_tests) --build $(O) --where cross

$(O)/selftests/arm64/cross_test: $(call objects,selftests/safety/tally.c)
