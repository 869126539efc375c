# SPDX-License-Identifier: MIT
# What a build.mk can use. Paths are relative to the top of the tree.
#
#   $(call find,DIRS,GLOB)                  matching files, at any depth
#   $(call objects,SOURCES[,SET])           their objects; SET is obj (the default) or obj-shared
#   $(call program,FILE,INPUTS)             link objects and archives
#   $(call archive,FILE,OBJECTS)            a static library
#   $(call shared_library,FILE,OBJECTS,MAP) FILE.1, and FILE as a link to it
#   $(call flags,DIR-OR-SOURCE,FLAGS)       more compiler flags there; they may use pkg_cflags
#   FILE: private LIBS += ...               more linker flags; they may use pkg_libs
#   USER_TARGETS += FILE                    built by 'make user'
#   CLEAN += FILE-OR-DIR                    removed by 'make clean', as all of the above are
#   HELP += target 'what it does'           listed by 'make help'

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: FORCE

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin CXX),default)
CXX := $(if $(findstring clang,$(CC)),$(subst clang,clang++,$(CC)),$(CROSS_COMPILE)g++)
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
CACHE := $(or $(KTRACE_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ktrace)

BASE_FLAGS := -D_GNU_SOURCE -DKTRACE_VERSION='"$(VERSION)"' -Iinclude -Iinclude/uapi -Ilib \
	-pthread -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)

# $(call buildable,TARGETS): those that this compiler can build.
buildable = $1
ifneq ($(filter musl-gcc musl-clang,$(notdir $(CC))),)
include tools/make/musl.mk
endif

ifeq ($(V),1)
Q :=
say = @:
else
Q := @
say = @printf '  %-8s%s\n' '$1' '$(or $2,$@)'
endif

# For targets that install what they need first, and so must read the makefiles again.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

find = $(foreach d,$1,$(wildcard $d/$2) $(call find,$(patsubst %/.,%,$(filter-out \
	%/target/.,$(wildcard $d/*/.))),$2))
same = $(and $(findstring x$1,x$2),$(findstring x$2,x$1))

pkg_config = $(if $(strip $2),$(shell $(PKG_CONFIG) --silence-errors $1 $2)$(if $(filter-out \
	0,$(.SHELLSTATUS)),$(error $(PKG_CONFIG) lacks one of: $(strip $2). \
	'make setup' installs what the build needs)))
pkg_cflags = $(patsubst -I%,-isystem %,$(call pkg_config,--cflags,$1))
pkg_libs = $(call pkg_config,--libs,$1)

# $(call stamp,NAME,TEXT) names a file that changes when TEXT does, for use as a prerequisite.
stamp = $(eval stamp.$(subst /,-,$1) := $$(strip $$2))$(O)/stamp/$(subst /,-,$1)
.PRECIOUS: $(O)/stamp/%
$(O)/stamp/%: FORCE
	$(if $(call same,$(strip $(file <$@)),=$(stamp.$*)),,\
		$(shell mkdir -p $(@D))$(file >$@,=$(stamp.$*)))

CLEAN := $(O)/obj $(O)/obj-shared $(O)/stamp
OBJECTS :=
object_names = $(patsubst %,$(O)/$(or $2,obj)/%.o,$(basename $1))
objects = $(eval OBJECTS += $(object_names))$(object_names)

flag_targets = $(foreach set,obj obj-shared,$(if $(suffix $1),\
	$(call object_names,$1,$(set)),$(O)/$(set)/$1/%.o))
flags = $(foreach path,$1,$(eval $(call flag_targets,$(path)): private FLAGS += $2))

# An object is rebuilt when the caller's flags or a build.mk above its source change.
COMPILE_STAMP := $(call stamp,compile,$(CC) $(CXX) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(CXXFLAGS))
fragments = $(if $(filter-out ./ /,$(dir $1)),$(wildcard $(dir $1)build.mk) \
	$(call fragments,$(patsubst %/,%,$(dir $1))))

# FLAGS come last: code that needs -O0 or -pg gets it, whatever CFLAGS say.
c_flags = -std=gnu11 $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(FLAGS)
cxx_flags = -std=gnu++17 $(BASE_FLAGS) $(CPPFLAGS) $(CXXFLAGS) $(FLAGS)

# 'make lint' sets CHECK_SOURCE, so that a checker sees the very flags that the compiler does.
define compile
$(call say,$1,$<)
@mkdir -p $(@D)
$(Q)$($1) $2 -MMD -MP -c -o $@ $<
$(if $(CHECK_SOURCE),$(Q)$(if $(filter %.S,$<),:,$(CHECK_SOURCE) $< -- $2))
endef

define compile_rule
$(O)/$1/%.o: %.$2 $(COMPILE_STAMP) $(CHECK_CONFIG) $$$$(call fragments,$$$$*) | $(COMPILE_NEEDS)
	$$(call compile,$3,$$($4) $5)
endef
$(eval $(call compile_rule,obj,c,CC,c_flags))
$(eval $(call compile_rule,obj,S,CC,c_flags))
$(eval $(call compile_rule,obj,cc,CXX,cxx_flags))
$(eval $(call compile_rule,obj-shared,c,CC,c_flags,-fPIC -DKTRACE_SHARED))
$(eval $(call compile_rule,obj-shared,S,CC,c_flags,-fPIC -DKTRACE_SHARED))

# The stamp relinks a file when a source is removed.
link_inputs = $2 $(call stamp,$(patsubst $(O)/%,%,$1),$2 $(LDFLAGS))
LINKER = $(CC)
link = $(LINKER) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS)

define program_rule
CLEAN += $1
$1: $(link_inputs)
	$$(call say,LD)
	@mkdir -p $$(@D)
	$$(Q)$$(link)
endef
program = $(eval $(program_rule))

define archive_rule
CLEAN += $1
$1: $(link_inputs)
	$$(call say,AR)
	@mkdir -p $$(@D)
	$$(Q)rm -f $$@ && $$(AR) rcsD $$@ $$(filter %.o,$$^)
endef
archive = $(eval $(archive_rule))

define shared_library_rule
CLEAN += $1 $1.1
$1.1: $(call link_inputs,$1.1,$2) $3
	$$(call say,LD)
	$$(Q)$$(link) -shared -Wl,-soname,$$(@F) $(3:%=-Wl,--version-script=%)
$1: $1.1
	$$(Q)ln -sf $$(<F) $$@
endef
shared_library = $(eval $(shared_library_rule))
