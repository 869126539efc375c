# SPDX-License-Identifier: MIT
# subjects/NAME.c becomes $(O)/selftests/func/NAME.COMPILER-HOOK, for each compiler and kind of hook.

SUBJECTS := selftests/func/subjects
SUBJECT_OUT := $(O)/selftests/func
SUBJECT_HOOK.pg := -pg
SUBJECT_HOOK.fentry := -pg -mfentry
SUBJECT_HOOK.return := -pg -mfentry -minstrument-return=call
SUBJECT_HOOK.instrument := -finstrument-functions
SUBJECT_HOOK.O0 := -pg -O0
SUBJECT_KINDS := $(foreach cc,gcc clang,$(addprefix $(cc)-,pg fentry instrument)) gcc-O0 gcc-return
SUBJECT_FLAGS := -O2 -g -Wall -Wextra -D_GNU_SOURCE -U_FORTIFY_SOURCE -Iinclude -pthread
SUBJECT_LIBS := $(O)/libktrace-func.a $(O)/libktrace.a
SUBJECT_VMM := $(SUBJECTS)/vmm.c $(SUBJECTS)/hw/virtio.c

# $(call subject,NAME,SOURCES AND LIBRARIES,COMMAND)
define subject_rule
TEST_HELPERS += $(SUBJECT_OUT)/$1
$(SUBJECT_OUT)/$1: $2 $(SUBJECTS)/subject.h selftests/func/build.mk
	$$(call say,CC)
	@mkdir -p $$(@D)
	$$(Q)$(firstword $3) $(SUBJECT_FLAGS) $(wordlist 2,99,$3) -o $$@ $2 $$(LDFLAGS) -lm
endef
subject = $(eval $(subject_rule))
subject_c = $(firstword $(subst -, ,$1)) $(SUBJECT_HOOK.$(lastword $(subst -, ,$1)))
subject_cxx = $(patsubst clang,clang++,$(patsubst gcc,g++,$(subject_c))) -std=gnu++17

$(foreach kind,$(SUBJECT_KINDS),\
	$(call subject,flow.$(kind),$(SUBJECTS)/flow.c $(SUBJECT_LIBS),$(call subject_c,$(kind)))\
	$(call subject,values.$(kind),$(SUBJECTS)/values.c $(SUBJECT_LIBS),\
		$(call subject_c,$(kind)) -Xlinker --wrap=__errno_location)\
	$(call subject,throw.$(kind),$(SUBJECTS)/throw.cc $(SUBJECT_LIBS),$(call subject_cxx,$(kind))))

$(foreach cxx,g++ clang++,\
	$(call subject,inlined.$(cxx),$(SUBJECTS)/inlined.cc $(SUBJECT_LIBS),\
		$(cxx) -finstrument-functions)\
	$(call subject,inlined.$(cxx)-own,$(SUBJECTS)/inlined.cc,\
		$(cxx) -finstrument-functions -DOWN_HOOKS))
$(call subject,flow.static,$(SUBJECTS)/flow.c $(SUBJECT_LIBS),gcc -pg -static -w)
$(call subject,flow.unlinked,$(SUBJECTS)/flow.c,gcc -pg)
$(call subject,vmm,$(SUBJECT_VMM) $(SUBJECT_LIBS),gcc -pg)
$(call subject,vmm.clang,$(SUBJECT_VMM) $(SUBJECT_LIBS),clang -finstrument-functions)
$(call subject,vmm.old,$(SUBJECT_VMM) $(SUBJECT_LIBS),\
	gcc -pg -gdwarf-4 -fno-pie -no-pie -Xlinker --build-id=none)
$(call subject,vmm.shared,$(SUBJECT_VMM) $(O)/libktrace.so,\
	gcc -pg -mfentry -Xlinker -rpath=$(abspath $(O)))
$(call subject,one.so,$(SUBJECTS)/plugin.c,gcc -pg -shared -fPIC -DNAME=plugin_one)
$(call subject,two.so,$(SUBJECTS)/plugin.c,gcc -pg -shared -fPIC -DNAME=plugin_two)

$(call subject,host,$(SUBJECTS)/host.c $(SUBJECT_LIBS),gcc -pg -Xlinker --as-needed)
$(call subject,host.static,$(SUBJECTS)/host.c $(SUBJECT_LIBS),gcc -pg -static -w)
$(call subject,manager.so,$(SUBJECTS)/manager.c,gcc -pg -shared -fPIC \
	-Xlinker --no-as-needed -Xlinker -rpath=$(abspath $(SUBJECT_OUT)))

$(call subject,calls.return,$(SUBJECTS)/calls.c $(SUBJECT_LIBS),gcc $(SUBJECT_HOOK.return))
$(foreach hook,pg fentry instrument,\
	$(call subject,calls.$(hook),$(SUBJECTS)/calls.c $(SUBJECT_LIBS),gcc $(SUBJECT_HOOK.$(hook)))\
	$(call subject,calls.$(hook)-plain,$(SUBJECTS)/calls.c,gcc $(SUBJECT_HOOK.$(hook))))
BENCH_HELPERS += $(filter $(SUBJECT_OUT)/calls.%,$(TEST_HELPERS))

# These objects exist only so that 'make lint' checks their sources.
SUBJECT_OBJECTS := $(call objects,$(call find,$(SUBJECTS),*.c) $(wildcard $(SUBJECTS)/*.cc))

$(patsubst %.c,$(O)/%,$(wildcard selftests/func/*_test.c)): $(call objects,selftests/func/calls.c)

$(O)/names_fuzz: $(call objects,$(addprefix lib/func/,names.c names_file.c line_table.c demangle.c))
