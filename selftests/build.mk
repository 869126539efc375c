# SPDX-License-Identifier: MIT
# AREA/NAME_test.c and AREA/progs/NAME.c (or .cc) become $(O)/selftests/AREA/NAME_test and
# $(O)/selftests/AREA/progs/NAME. For a helper that is built in another way, an area's build.mk adds
#   TEST_HELPERS += $(O)/selftests/AREA/...

TEST_PKGS += jansson
TEST_SOURCES := $(wildcard selftests/*/*_test.c selftests/*/*_test.cc)
PROG_SOURCES := $(wildcard selftests/*/progs/*.c selftests/*/progs/*.cc)
TEST_PROGRAMS := $(addprefix $(O)/,$(basename $(TEST_SOURCES)))
TEST_HELPERS += $(addprefix $(O)/,$(basename $(PROG_SOURCES)))
TEST_LIB := $(O)/selftests/libselftest.a
CLEAN += $(O)/selftests

$(call flags,selftests,-Iselftests/lib -isystem $(CACHE)/source/tools/testing/selftests \
	$$(call pkg_cflags,$$(TEST_PKGS)))
# The harness's macros declare parameters that most cases do not use.
$(call flags,$(TEST_SOURCES),-Wno-unused-parameter)
$(call flags,selftests/lib/path.c,-DSOURCE_DIR='"$(CURDIR)"' -DBUILD_DIR='"$(abspath $(O))"')
$(O)/obj/selftests/lib/path.o: $(call stamp,folders,$(CURDIR) $(abspath $(O)))
$(call archive,$(TEST_LIB),$(call objects,$(wildcard selftests/lib/*.c)))

$(foreach source,$(TEST_SOURCES),$(call program,$(O)/$(basename $(source)),\
	$(call objects,$(source)) $(TEST_LIB) $(O)/libktrace.a $(INTERNAL_ARCHIVES)))
$(foreach source,$(PROG_SOURCES),$(call program,$(O)/$(basename $(source)),\
	$(call objects,$(source)) $(O)/libktrace.a))
$(TEST_PROGRAMS): private LIBS += $(call pkg_libs,$(TEST_PKGS)) $(INTERNAL_LIBS)
$(patsubst %.cc,$(O)/%,$(filter %.cc,$(TEST_SOURCES) $(PROG_SOURCES))): private LINKER = $(CXX)

RUN_TESTS = python3 -B selftests/guest/run_tests.py --build $(O) --where '$(WHERE)' \
	--suite '$(SUITE)' $(if $(Q),,--verbose) $(if $(JOBS),--jobs $(JOBS)) $(T)

.PHONY: test test-programs test-kernels
HELP += test 'set up and run the tests; T=PATTERN and WHERE=native|6.1|6.12 pick some'
test:
	$(Q)$(call setup,build guest test,source)
	$(Q)runs=$$($(RUN_TESTS) --list) && \
		needs=$$(echo "$$runs" | cut -d: -f1 | sort -u | sed /native/d) && \
		tools/setup/fetch.sh $$needs && \
		$(MAKE) $(PARALLEL) test-programs TEST_KERNELS="$$(echo $$needs | sed s/emulator//)" \
			TEST_NAMES="$$(echo $$(echo "$$runs" | cut -d: -f2))"
	$(Q)$(RUN_TESTS)

HELP += test-kernels 'run the guest tests on the oldest kernel and on the newest'
test-kernels:
	$(Q)$(MAKE) test WHERE=5.10,newest

test-programs: user $(TEST_KERNELS:%=$(O)/kmod/%/ktrace.ko) \
	$(filter $(TEST_NAMES:%=$(O)/selftests/%),$(TEST_PROGRAMS)) \
	$$(filter $$(TEST_AREA_PATTERNS),$$(TEST_HELPERS))
	@:
TEST_AREA_PATTERNS := $(foreach area,$(sort $(dir $(TEST_NAMES))),$(O)/selftests/$(area)%)
