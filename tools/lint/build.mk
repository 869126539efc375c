# SPDX-License-Identifier: MIT
# Each check leaves its objects or a stamp under $(O)/lint, so only what changed is checked again.
# A build.mk adds a check of its own with LINT_TARGETS += TARGET.

.PHONY: lint lint-all lint-objects format
HELP += lint "set up and run the checkers; F='FILE-OR-DIR...' picks some files"
HELP += format 'reformat the C and C++ files, or those of F'
CLEAN += $(O)/lint

LINT_ROOTS := $(or $(patsubst $(CURDIR)/%,%,$(abspath $(F))),\
	.ci include kmod lib selftests tools Documentation)
lint_files = $(sort $(filter $(subst *,%,$1),$(LINT_ROOTS)) \
	$(foreach glob,$1,$(call find,$(LINT_ROOTS),$(glob))))

lint:
	$(if $(filter-out $(wildcard $(F)),$(F)),$(error no such file: $(filter-out $(wildcard $(F)),$(F))))
	$(Q)$(call setup,build guest test lint,source $(KERNELS))
	$(Q)$(MAKE) $(PARALLEL) -k --output-sync=line lint-all

format:
	$(Q)clang-format -i $(call lint_files,*.c *.h *.cc) </dev/null

# The rest is needed only by the runs of make that lint starts.
ifneq ($(filter lint-%,$(MAKECMDGOALS)),)

C_FILES := $(call lint_files,*.c *.h *.cc)
PYTHON_FILES := $(call lint_files,*.py)
SHELL_FILES := $(call lint_files,*.sh) \
	$(filter $(LINT_ROOTS) $(LINT_ROOTS:%=%/%),.ci/run selftests/guest/init selftests/nested/init)
KMOD_FILES := $(filter kmod/%,$(C_FILES))
KMOD_TOUCHED := $(and $(wildcard kmod/Kbuild),$(filter $(KMOD_SOURCES),$(C_FILES)))
checked = $(2:%=$(O)/lint/$1/%.ok)

# $(call check,NAME,COMMAND): the recipe of a stamp.
define check
$(call say,$1,$<)
$(Q)$2
@mkdir -p $(@D) && touch $@
endef

$(O)/lint/format/%.ok: % .clang-format
	$(Q)clang-format --dry-run -Werror --ferror-limit=2 $<
	@mkdir -p $(@D) && touch $@

$(O)/lint/shellcheck/%.ok: % tools/setup/common.sh
	$(call check,SHELL,shellcheck -x $<)

$(O)/lint/flake8/%.ok: % .flake8
	$(call check,FLAKE8,flake8 $<)

$(O)/lint/checkpatch/%.ok: %
	$(call check,PATCH,perl $(CACHE)/source/scripts/checkpatch.pl --no-tree --quiet --terse \
		--show-types --file $<)

# A folder's Python files import one another, so each folder is checked as a whole.
PYTHON_IMPORTS := selftests/guest:selftests/nested:selftests/disk:selftests/timeline:selftests/query:tools/ktrace-gen
TYPED_DIRS := $(sort $(dir $(filter-out %_test.py,$(PYTHON_FILES))))
$(O)/lint/mypy/%.ok: $$(filter-out $$(PERCENT)_test.py,$$(wildcard $$*/*.py))
	$(call check,MYPY,MYPYPATH=$(PYTHON_IMPORTS) \
		mypy --strict --no-error-summary --cache-dir $(@:.ok=.cache) $^)
PERCENT := %

# sparse and modpost only warn, so any output at all is a failure.
$(O)/lint/kmod/%.ok: $(KMOD_INPUTS)
	$(call say,SPARSE,kmod for $*)
	$(Q)mkdir -p $(@D) && MAKEFLAGS= $(call kbuild,$(CACHE)/kernels/$*/build,$(@:.ok=),\
		-s W=1 C=2 KCFLAGS=-Werror CHECK=$(CURDIR)/tools/lint/sparse.sh) >$(@:.ok=.log) 2>&1 && \
		[ ! -s $(@:.ok=.log) ] || { cat $(@:.ok=.log); rm -rf $(@:.ok=); exit 1; }
	@touch $@

# A header that F names is checked through the source of the same name.
LINT_SOURCES := $(filter-out %.h,$(C_FILES)) \
	$(if $(F),$(wildcard $(patsubst %.h,%.c,$(filter %.h,$(C_FILES)))))
lint-objects: $$(filter $(call object_names,$(LINT_SOURCES)) $$(LINT_SHARED),$$(OBJECTS))
	@:

.PHONY: lint-includes lint-gcc lint-clang
lint-includes:
	$(Q)python3 tools/lint/includes.py
lint-gcc:
	$(Q)$(MAKE) lint-objects O=$(O)/lint/gcc CC=gcc CXX=g++ WERROR=1 \
		LINT_SHARED='$(patsubst %,$(O)/lint/gcc/obj-shared/%.o,\
			$(basename $(filter lib/write/%,$(LINT_SOURCES))))'
lint-clang:
	$(Q)$(MAKE) lint-objects O=$(O)/lint/clang CC=clang CXX=clang++ WERROR=1 CFLAGS=-O1 \
		CHECK_SOURCE=tools/lint/tidy.sh CHECK_CONFIG='$(wildcard .clang-tidy */.clang-tidy)'

lint-all: $(call checked,format,$(C_FILES)) $(call checked,shellcheck,$(SHELL_FILES)) \
	$(call checked,flake8,$(PYTHON_FILES)) $(call checked,mypy,$(TYPED_DIRS:/=)) \
	$(call checked,checkpatch,$(KMOD_FILES)) $(call checked,kmod,$(if $(KMOD_TOUCHED),$(KERNELS))) \
	lint-includes lint-gcc lint-clang $$(LINT_TARGETS)
	@echo 'lint: passed'

endif
