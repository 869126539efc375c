# SPDX-License-Identifier: MIT

# libclang has no pkg-config file. LLVM_PREFIX is the folder above include/clang-c.
LLVM_PREFIX ?= $(patsubst %/include/clang-c/Index.h,%,$(firstword \
	$(shell ls -vr /usr/lib/llvm-*/include/clang-c/Index.h 2>/dev/null) \
	$(shell llvm-config --prefix 2>/dev/null || echo /usr)/include/clang-c/Index.h))
LIBCLANG_SONAME = $(or $(shell objdump -p $(LLVM_PREFIX)/lib*/libclang.so 2>/dev/null | \
	awk '$$1 == "SONAME" { print $$2; exit }'),libclang.so)

$(call flags,tools/ktrace/instrument,-idirafter $$(LLVM_PREFIX)/include)
$(call flags,tools/ktrace/instrument/libclang.c,-DLIBCLANG_SONAME='"$$(LIBCLANG_SONAME)"')
