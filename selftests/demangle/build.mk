# SPDX-License-Identifier: MIT

$(O)/selftests/demangle/names_test $(O)/names_fuzz: $(call objects,$(wildcard lib/func/demangle*.c))

.PHONY: $(O)/selftests/demangle/rust-toolchain
$(O)/selftests/demangle/rust-toolchain: rust-toolchain
TEST_HELPERS += $(O)/selftests/demangle/rust-toolchain
