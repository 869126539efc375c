# SPDX-License-Identifier: MIT
# A benchmark is an executable NAME.py here. It is given the build folder, compares its cases in one
# run, shows them through results.py, and fails only if the events were not really recorded. It may
# run what is in progs/, and what a build.mk adds with BENCH_HELPERS +=.

BENCHMARKS := $(shell find selftests/bench -maxdepth 1 -name '*.py' -perm -u+x | sort)
BENCH_PROGS := $(patsubst %.c,$(O)/%,$(wildcard selftests/bench/progs/*.c))

# The figures are for the shared library.
$(call flags,selftests/bench/progs/events.c,-Iselftests/bench/progs)
$(O)/selftests/bench/progs/events: $(O)/obj/lib/common/host.o $(O)/libktrace.so \
	$(O)/libktrace-read.so
$(O)/selftests/bench/progs/events: private link = $(CC) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) \
	-L$(O) -Wl,-rpath,$(abspath $(O)) -lktrace -lktrace-read \
	$(call pkg_libs,lttng-ust)

# bursts.c is also built with each kind of function hook, and with musl.
BURSTS := $(O)/selftests/bench/progs/bursts
BURSTS_FLAGS := -O2 -D_GNU_SOURCE -Iinclude -Iinclude/uapi -Ilib
BENCH_HELPERS += $(addprefix $(BURSTS)-,pg fentry return musl)

$(BURSTS)-musl: selftests/bench/progs/bursts.c $(O)/selftests/safety/musl/libktrace.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)musl-gcc -static $(BURSTS_FLAGS) -idirafter /usr/include \
		-idirafter /usr/include/$$(gcc -dumpmachine) -o $@ $^

$(addprefix $(BURSTS)-,pg fentry return): $(BURSTS)-%: selftests/bench/progs/bursts.c \
		$(O)/libktrace-func.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)gcc $(BURSTS_FLAGS) $(SUBJECT_HOOK.$*) -o $@ $^

REPEAT := $(O)/selftests/bench/repeat
$(call program,$(REPEAT),$(call objects,selftests/bench/repeat.c) $(INTERNAL_ARCHIVES))
$(REPEAT): private LIBS += $(INTERNAL_LIBS)
BENCH_HELPERS += $(REPEAT)

.PHONY: bench bench-programs
HELP += bench 'set up and run the benchmarks; B=NAME picks some'
bench:
	$(Q)$(call setup,build guest test bench,source $(K))
	$(Q)$(MAKE) $(PARALLEL) bench-programs
	$(Q)set -e; export BENCH_JSON=$(abspath $(O))/bench.json; : >$$BENCH_JSON; \
		for bench in $(if $(B),$(B:%=selftests/bench/%.py),$(BENCHMARKS)); do \
			python3 -B $$bench $(abspath $(O)); echo; \
		done; echo "The same as JSON lines: $(O)/bench.json"

bench-programs: user $$(O)/kmod/$$(K)/ktrace.ko $(BENCH_PROGS) $$(BENCH_HELPERS)
	@:
