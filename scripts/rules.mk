# SPDX-License-Identifier: MIT
#
# How user-space code is compiled and linked.
#
# CFLAGS, CXXFLAGS, CPPFLAGS and LDFLAGS belong to whoever runs make. A source
# directory adds its own in a flags.mk, keyed by its path or a program's:
#
#	cflags-tools/gmpctl = $(shell pkg-config --cflags libnl-genl-3.0)
#	ldlibs-selftests/go/gnump_test = -lgmp

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WERROR ?= -Werror

ifeq ($(V),1)
quiet :=
else
quiet = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-7s %s\n' $(1) $@;)
endif

# $(call find,DIRECTORIES,PATTERN)
find = $(if $(wildcard $(1)),$(sort $(shell find $(wildcard $(1)) -name '$(2)' -type f)))
# $(call objects,SOURCES[,FLAVOUR])
objects = $(patsubst %,$(O)/$(or $(2),obj)/%.o,$(1))
# $(call local,KIND,PATH): the flags of a source's top directory, its own, and itself
local = $(foreach key,$(sort $(firstword $(subst /, ,$(2))) $(patsubst %/,%,$(dir $(2))) \
	$(basename $(2))),$($(1)-$(key)))

flag_files := $(call find,userlib tools examples selftests bench,flags.mk)
include $(flag_files)

common_flags = -D_GNU_SOURCE -Iuapi -Iuserlib/include -pthread -fstack-clash-protection \
	-Wall -Wextra -Wno-unused-parameter $(WERROR) $(CPPFLAGS)
c_flags = -std=gnu23 $(common_flags) $(CFLAGS) $(call local,cflags,$(1))
cxx_flags = -std=gnu++23 $(common_flags) $(CXXFLAGS) $(call local,cflags,$(1))

# Rewritten only when the compiler or its flags change, which rebuilds everything.
settings := $(CC) $(CXX) $(common_flags) $(CFLAGS) $(CXXFLAGS) $(LDFLAGS)
ifneq ($(settings),$(file <$(O)/settings))
.PHONY: $(O)/settings
endif
$(O)/settings:
	@printf '%s\n' '#if __GNUC__ < 16 && __clang_major__ < 22' \
		'#error "gmpsched needs GCC 16 or clang 22: set CC"' '#endif' | $(CC) -E - >/dev/null
	@mkdir -p $(@D) && printf '%s\n' '$(subst ','\'',$(settings))' >$@

# $(call compile_rules,FLAVOUR,FLAGS)
define compile_rules
$(O)/$(1)/%.c.o: %.c $(O)/settings $(flag_files)
	$$(call quiet,CC)mkdir -p $$(@D) && $$(CC) $$(call c_flags,$$<) $(2) -MMD -MP -c -o $$@ $$<
$(O)/$(1)/%.S.o: %.S $(O)/settings $(flag_files)
	$$(call quiet,AS)mkdir -p $$(@D) && $$(CC) $$(call c_flags,$$<) $(2) -MMD -MP -c -o $$@ $$<
$(O)/$(1)/%.cc.o: %.cc $(O)/settings $(flag_files)
	$$(call quiet,CXX)mkdir -p $$(@D) && $$(CXX) $$(call cxx_flags,$$<) $(2) -MMD -MP -c -o $$@ $$<
endef
$(eval $(call compile_rules,obj))
$(eval $(call compile_rules,chaos,-DGMP_CHAOS))

# $(call program,OUTPUT,SOURCES,LIBRARY[,FLAVOUR]); the first source selects the ldlibs.
program = $(eval $(call program_rule,$(1),$(2),$(3),$(4)))
define program_rule
$(1): $(call objects,$(2),$(4)) $(3)
	$$(call quiet,LD)mkdir -p $$(@D) && $(if $(filter %.cc,$(2)),$$(CXX),$$(CC)) $$(CFLAGS) \
		-pthread -Wl,-z,now,--build-id,--as-needed $$(LDFLAGS) -o $$@ $$^ $$(call local,ldlibs,$(firstword $(2))) -lm
endef

# $(call programs_in,DIRECTORY): a name for each NAME.c and each NAME/ with sources
programs_in = $(sort $(notdir $(basename $(wildcard $(1)/*.c)) \
	$(patsubst %/,%,$(dir $(wildcard $(1)/*/*.c)))))
