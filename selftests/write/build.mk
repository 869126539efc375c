# SPDX-License-Identifier: MIT
# The program in sites/ is built in each of these ways, as values-NAME.

SITES_SOURCES := selftests/write/sites/values.c selftests/write/sites/other.c
SITES_SMALL := -O2 -flto -ffunction-sections -fdata-sections -Wl,--gc-sections
sites.gcc := gcc -std=c11 -O2
sites.gcc-O0 := gcc -std=gnu11 -O0
sites.gcc-lto := gcc -std=gnu11 $(SITES_SMALL)
sites.clang := clang -std=gnu11 -O2 -Wno-pointer-sign
sites.g++ := g++ -std=c++17 -O0 -xc++
sites.g++-lto := g++ -std=c++17 $(SITES_SMALL) -xc++
sites.clang++ := clang++ -std=c++17 -O2 -Wl,--gc-sections -xc++
sites.disabled := gcc -std=gnu11 -O0 -DKTRACE_DISABLE
sites.disabled++ := clang++ -std=c++17 -O0 -DKTRACE_DISABLE -xc++
SITES_WAYS := gcc gcc-O0 gcc-lto clang g++ g++-lto clang++ disabled disabled++
TEST_HELPERS += $(SITES_WAYS:%=$(O)/selftests/write/values-%)

# So that the checkers see these sources too.
$(if $(call objects,$(SITES_SOURCES) selftests/write/sites/steps.c),)

sites_library = $(if $(filter disabled%,$1),,$(if $(filter clang%,$1),\
	-L$(O) -Xlinker -rpath=$(abspath $(O)) -lktrace,-xnone $(O)/libktrace.a))

$(O)/selftests/write/values-%: $(SITES_SOURCES) $(wildcard selftests/write/sites/*.h \
		include/ktrace.h include/ktrace/*.h) $(O)/libktrace.a $(O)/libktrace.so
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(sites.$*) -D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror -Iinclude -o $@ \
		$(SITES_SOURCES) $(call sites_library,$*)

# Programs of one source each, as NAME.COMPILER-LEVEL. The headers must give them no warning.
STRICT_FLAGS := -Wall -Wextra -Wshadow -Wconversion -Wsign-conversion -pedantic -Werror -Iinclude
STRICT_NEEDS := $(wildcard include/ktrace.h include/ktrace/*.h) $(O)/libktrace.a
TEST_HELPERS += $(addprefix $(O)/selftests/write/,\
	$(addprefix jumps.gcc-,O0 Og O1 O2 O3 Os) jumps.clang-O2 ordinary.g++-O0 ordinary.clang++-O2)
$(if $(call objects,selftests/write/sites/jumps.c selftests/write/sites/ordinary.cc),)

$(O)/selftests/write/jumps.%: selftests/write/sites/jumps.c $(STRICT_NEEDS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(subst -, -,$*) -std=c11 $(STRICT_FLAGS) -o $@ $< $(O)/libktrace.a

$(O)/selftests/write/ordinary.%: selftests/write/sites/ordinary.cc $(STRICT_NEEDS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(subst -, -,$*) -std=c++17 $(STRICT_FLAGS) -o $@ $< $(O)/libktrace.a

TEST_HELPERS += $(O)/selftests/write/kept-musl
$(if $(call objects,selftests/write/sites/kept.c),)

$(O)/selftests/write/kept-musl: selftests/write/sites/kept.c $(O)/selftests/safety/musl/libktrace.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)musl-gcc -static -O2 -D_GNU_SOURCE -Iinclude -o $@ $^
