# SPDX-License-Identifier: MIT
# A benchmark is an executable NAME.py here. It is given the build folder, compares its cases in one
# run, shows them through results.py, and fails only if the events were not really recorded. It may
# run what is in progs/, and what a build.mk adds with BENCH_HELPERS +=.

BENCHMARKS := $(shell find selftests/bench -maxdepth 1 -name '*.py' -perm -u+x | sort)
BENCH_PROGS := $(patsubst %.c,$(O)/%,$(wildcard selftests/bench/progs/*.c))

# The figures are for the shared library.
$(call flags,selftests/bench/progs/events.c,-Iselftests/bench/progs)
$(O)/selftests/bench/progs/events: $(O)/libktrace.so $(O)/libktrace-read.so
$(O)/selftests/bench/progs/events: private link = $(CC) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) \
	-L$(O) -Wl,-rpath,$(abspath $(O)) -lktrace -lktrace-read \
	$(call pkg_libs,lttng-ust)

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
