# SPDX-License-Identifier: MIT
# NAME_fuzz.c is a libFuzzer target. NAME_seeds.sh, if there is one, fills the folder that it is
# given with first inputs; the ordinary build's tools are in its PATH.

FUZZ_NAMES := $(patsubst selftests/fuzz/%_fuzz.c,%,$(wildcard selftests/fuzz/*_fuzz.c))
FUZZ_PICKED := $(if $(T),$(filter $(T),$(FUZZ_NAMES)),$(FUZZ_NAMES))
FUZZ_SECONDS ?= 15
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
CLEAN += $(O)/fuzz

$(foreach name,$(FUZZ_NAMES),$(call program,$(O)/$(name)_fuzz,\
	$(call objects,selftests/fuzz/$(name)_fuzz.c selftests/fuzz/drain.c) $(INTERNAL_ARCHIVES)))
$(FUZZ_NAMES:%=$(O)/%_fuzz): private LIBS += -fsanitize=fuzzer $(INTERNAL_LIBS)

.PHONY: fuzz
HELP += fuzz 'run each fuzzer for FUZZ_SECONDS; T=NAME picks some'
fuzz:
	$(Q)$(call setup,build test fuzz,source)
	$(Q)$(MAKE) $(PARALLEL) user
	$(Q)$(MAKE) $(PARALLEL) O=$(O)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' \
		$(FUZZ_PICKED:%=$(O)/fuzz/%_fuzz)
	$(Q)selftests/fuzz/run.sh $(O) $(FUZZ_SECONDS) $(FUZZ_PICKED)
