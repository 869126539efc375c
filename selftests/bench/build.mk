# SPDX-License-Identifier: MIT
# A benchmark is NAME.py, or NAME_bench.c linked with the shared libktrace. Each is given the build
# folder, compares its cases in one run, and fails only if the events were not really recorded.
# A build.mk adds what a benchmark runs with BENCH_HELPERS +=.

BENCH_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard selftests/bench/*_bench.c))
BENCH_SCRIPTS := $(shell find selftests/bench -maxdepth 1 -name '*.py' -perm -u+x | sort)
BENCH_PICKED := $(strip $(foreach bench,$(BENCH_PROGRAMS) $(BENCH_SCRIPTS),\
	$(if $(or $(if $(B),,all),$(strip $(foreach name,$(B),$(findstring $(name),$(notdir $(bench)))))),\
	$(bench))))

$(foreach bench,$(BENCH_PROGRAMS),$(call program,$(bench),\
	$(call objects,$(bench:$(O)/%=%.c)) $(O)/libktrace.so $(O)/libktrace-read.a))
$(BENCH_PROGRAMS): private LIBS += -L$(O) -Wl,-rpath,$(abspath $(O)) -lktrace $(READ_LIBS)

.PHONY: bench bench-programs
HELP += bench 'set up and run the benchmarks; B=NAME picks some'
bench:
	$(Q)$(call setup,build bench)
	$(Q)$(MAKE) $(PARALLEL) bench-programs
	$(Q)set -e; for bench in $(BENCH_PICKED); do $$bench $(O); echo; done

bench-programs: user $(filter $(BENCH_PROGRAMS),$(BENCH_PICKED)) $$(BENCH_HELPERS)
	@:
