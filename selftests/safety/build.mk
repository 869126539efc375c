# SPDX-License-Identifier: MIT

$(patsubst %.c,$(O)/%,$(wildcard selftests/safety/*_test.c)): \
	$(call objects,selftests/safety/tally.c)

SAFETY := $(O)/selftests/safety
SAFETY_HEADERS := $(wildcard selftests/safety/tick*.h include/ktrace.h include/ktrace/*.h)
SAFETY_SHARED := -L$(O) -Xlinker -rpath=$(abspath $(O)) -lktrace
TEST_HELPERS += $(addprefix $(SAFETY)/,plain plain-asan plain-tsan plain-musl \
	plugin.so plugin++.so plugin-static.so)

# So that the checkers see these sources too.
$(if $(call objects,$(wildcard selftests/safety/built/*.c)),)

# Plugins share the one copy of the library that their host has.
$(SAFETY)/progs/habits: private LIBS += -rdynamic

safety.plain := gcc $$< $(O)/libktrace.a
safety.plain-asan := gcc -fsanitize=address,undefined $$< $(SAFETY_SHARED)
safety.plain-tsan := gcc -fsanitize=thread $$< $(SAFETY_SHARED)
safety.plain-musl := musl-gcc -static $$< $(SAFETY)/musl/libktrace.a
safety.plugin.so := gcc -shared -fPIC $$< $(SAFETY_SHARED)
safety.plugin++.so := g++ -shared -fPIC -O0 -xc++ $$< $(SAFETY_SHARED)
safety.plugin-static.so := gcc -shared -fPIC $$< $(O)/libktrace.a -Wl,--exclude-libs=ALL

define safety_rule
$(SAFETY)/$1: selftests/safety/built/$2.c $(SAFETY_HEADERS) $(O)/libktrace.a $(O)/libktrace.so
	$$(call say,CC)
	@mkdir -p $$(@D)
	$$(Q)$(firstword $(safety.$1)) -D_GNU_SOURCE -O2 -g -Iinclude -pthread -o $$@ \
		$(wordlist 2,99,$(safety.$1))
endef
$(foreach name,plain plain-asan plain-tsan plain-musl,$(eval $(call safety_rule,$(name),plain)))
$(foreach name,plugin.so plugin++.so plugin-static.so,$(eval $(call safety_rule,$(name),plugin)))

$(SAFETY)/plain-musl: $(SAFETY)/musl/libktrace.a
$(SAFETY)/musl/libktrace.a: $(O)/libktrace.a
	$(Q)$(MAKE) O=$(@D) CC=musl-gcc CFLAGS=-O2 $@
	@touch $@

$(SAFETY)/musl_test: | $(O)/selftests/write/kept-musl
