# SPDX-License-Identifier: MIT
#
# `make lint` and `make format`, on everything or on FILES='kmod/ tools/gmpsum/main.c'.
# A check that passes leaves a stamp, and runs again when its inputs change.

FILES ?= Makefile Kbuild .ci bench debian examples kmod man scripts selftests tools uapi userlib

.PHONY: lint lint-checks format
lint:
	@scripts/deps build userlib lint tools examples selftests bench
	@$(MAKE) -s -k -j$$(nproc) -Otarget lint-checks \
		KSOURCE=$$(scripts/kernel source) KDIR=$$(scripts/kernel 6.1)/build

lint_files = $(patsubst ./%,%,$(call find,$(FILES:%/=%),*))
c_files = $(filter %.c %.h,$(lint_files))

format:
	@scripts/deps lint
	clang-format-22 -i $(c_files) $(filter %.cc,$(lint_files))

ifdef KSOURCE
stamps := $(O)/lint
stamp = mkdir -p $(@D) && touch $@
kernel_code := kmod/% selftests/modules/%
shell_files := $(shell grep -lE '^\#(!.*sh$$| shellcheck shell)' $(lint_files) /dev/null)
tidy_files := $(filter-out $(kernel_code) bench/modules/% userlib/arch/%, \
	$(filter %.c,$(lint_files))) \
	$(filter $(lib_sources),$(filter userlib/arch/%.c,$(lint_files)))
licensed := $(filter %.c %.h %.cc %.S %.go %.mk %.py Makefile Kbuild,$(lint_files)) $(shell_files)

lint-checks: $(patsubst %,$(stamps)/%.format,$(c_files) $(filter %.cc,$(lint_files))) \
	$(c_files:%=$(stamps)/%.checkpatch) $(shell_files:%=$(stamps)/%.shellcheck) \
	$(tidy_files:%=$(stamps)/%.tidy) $(if $(filter $(kernel_code),$(c_files)),lint-sparse)
	@! grep -L SPDX-License-Identifier: $(licensed) Makefile | sed 's/$$/: no SPDX line/' | grep .

$(stamps)/%.format: % .clang-format
	@clang-format-22 $< | cmp -s - $< || { echo '$<: run make format FILES=$<'; exit 1; }
	@$(stamp)

# Advice about the kernel's own helpers does not apply outside it.
user_ignores := CAMELCASE,VOLATILE,NEW_TYPEDEFS,BIT_MACRO,AVOID_EXTERNS,SSCANF_TO_KSTRTO,STRCPY
user_ignores := $(user_ignores),STRNCPY,STRLCPY,ARRAY_SIZE,CONST_STRUCT,USE_NEGATIVE_ERRNO
user_ignores := $(user_ignores),PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_FALLTHROUGH
user_ignores := $(user_ignores),PREFER_ALIGNED,PREFER_PACKED,PREFER_PRINTF,MINMAX,NAKED_SSCANF
user_ignores := $(user_ignores),SPLIT_STRING,MACRO_WITH_FLOW_CONTROL,EMBEDDED_FUNCTION_NAME
# These misread what only user code has: weak imports, _Atomic, JSON formats, type arguments.
user_ignores := $(user_ignores),WEAK_DECLARATION,FUNCTION_ARGUMENTS,REPEATED_WORD
user_ignores := $(user_ignores),MACRO_ARG_PRECEDENCE
$(stamps)/%.checkpatch: % .checkpatch.conf
	@$(KSOURCE)/scripts/checkpatch.pl --typedefsfile scripts/typedefs \
		$(if $(filter $(kernel_code),$<),,--ignore $(user_ignores)) -f $<
	@$(stamp)

$(stamps)/%.shellcheck: % scripts/lib.sh
	@shellcheck -x -P SCRIPTDIR -f gcc $<
	@$(stamp)

# The object stands for the headers, and for gcc's opinion. The harness's macros
# expand into more paths than the analyzer can follow, so tests go without it.
test_exempt := -clang-analyzer-*,-bugprone-suspicious-semicolon
# Tests and benchmarks run fixed commands, parse their own output, and let a call that
# failed show in the result of the next.
rig_exempt := -bugprone-command-processor,-bugprone-unchecked-string-to-number-conversion
rig_exempt := $(rig_exempt),-clang-analyzer-unix.StdCLibraryFunctions,-clang-analyzer-unix.Stream
exempt = $(if $(filter selftests/% bench/%,$<),$(rig_exempt)),$(if $(filter %_test.c,$<),$(test_exempt))
.SECONDARY: $(call objects,$(tidy_files))
$(stamps)/%.tidy: % $(O)/obj/%.o .clang-tidy
	@log=$$(clang-tidy-22 --quiet '--checks=$(exempt)' $< -- \
		$(call c_flags,$<) -w 2>&1) || { echo "$$log"; exit 1; }
	@$(stamp)

# Debian's sparse predates the syntax of 6.12's headers, so it reads the code against 6.1.
.PHONY: lint-sparse
lint-sparse:
	+@$(MAKE) modules kout=$(stamps)/kmod GMP_SELFTESTS=1 \
		KBUILD_ARGS='C=1 CF=-Wsparse-error KCFLAGS=-Werror'
endif
