# SPDX-License-Identifier: MIT
# What the fuzzers of QMP and of the control API link. Neither may open a path that its input names.

QMP_FUZZED := $(addprefix tools/ktrace/,cli/json.c cli/print.c cli/progress.c \
	qmp/dispatch.c qmp/events.c qmp/framer.c qmp/monitor.c)
$(call flags,selftests/fuzz/qmp_fuzz.c,-Itools/ktrace)
$(O)/qmp_fuzz: $(call object_names,$(QMP_FUZZED)) $(O)/libktrace.a
$(O)/qmp_fuzz: private LIBS += $(call pkg_libs,$(TOOL_PKGS))

OPTION_WRAPPED := read_rules_file file_set file_enable file_name file_switch lines_open
$(O)/option_fuzz: $(O)/libktrace.a
$(O)/option_fuzz: private LIBS += $(foreach name,$(OPTION_WRAPPED),-Xlinker --wrap=ktrace_$(name))
