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
$(if $(call objects,$(SITES_SOURCES)),)

sites_library = $(if $(filter disabled%,$1),,$(if $(filter clang%,$1),\
	-L$(O) -Xlinker -rpath=$(abspath $(O)) -lktrace,$(O)/libktrace.a))

$(O)/selftests/write/values-%: $(SITES_SOURCES) $(wildcard selftests/write/sites/*.h \
		include/ktrace.h include/ktrace/*.h) $(O)/libktrace.a $(O)/libktrace.so
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(sites.$*) -D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror -Iinclude -o $@ \
		$(SITES_SOURCES) -xnone $(call sites_library,$*)
