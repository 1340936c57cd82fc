# SPDX-License-Identifier: GPL-2.0
#
# Each AREA/NAME_test.c (or .cc) is a kselftest program, linked with the other C
# files of its directory and of lib/. Those of go/ are built a second time, as
# NAME_test-chaos, against the library that injects delays and faults.
# AREA/NAME_test.sh is a shell test that prints TAP.

KERNELS ?= 6.1 6.12 6.12-numa 6.1-embedded native
CPUS ?= 1 2 4
TESTS ?= *
one_size = $(if $(filter file,$(origin CPUS)),2,$(CPUS))

test_sources := $(wildcard selftests/*/*_test.c selftests/*/*_test.cc)
test_helpers = $(filter-out %_test.c,$(sort $(wildcard $(dir $(1))*.c selftests/lib/*.c)))
chaos_sources := $(filter-out $(no_chaos),$(filter selftests/go/%,$(test_sources)))
test_programs := $(addprefix $(O)/,$(basename $(test_sources)) \
	$(addsuffix -chaos,$(basename $(chaos_sources))))

$(foreach src,$(test_sources),$(call program,$(O)/$(basename $(src)), \
	$(src) $(call test_helpers,$(src)),$(libgmpuser)))
$(foreach src,$(chaos_sources),$(call program,$(O)/$(basename $(src))-chaos, \
	$(src) $(call test_helpers,$(src)),$(libgmpuser_chaos),chaos))

# Debian ships the harness only inside the kernel's source. Its 30 s for a test assume
# hardware, and an emulated CPU under KASAN is far slower.
harness := $(O)/kselftest/kselftest_harness.h
$(harness):
	@mkdir -p $(@D) && src=$$(scripts/kernel source)/tools/testing/selftests && \
		cp $$src/kselftest.h $(@D) && \
		sed '/define TEST_TIMEOUT_DEFAULT/s/30/90/' $$src/kselftest_harness.h >$@

cflags-selftests += -isystem $(O)/kselftest -Iselftests -Iselftests/lib -Iuserlib
selftest_files := $(wildcard selftests/*/*.c selftests/*/*.cc)
$(call objects,$(selftest_files)) $(call objects,$(selftest_files),chaos): | $(harness)

.PHONY: selftests list-tests test test-native test-debug test-arm64 soak
.PHONY: coverage test-model test-tools test-install test-packages
selftests: $(test_programs)

list-tests:
	@printf "%s\n" $(sort $(test_programs:$(O)/selftests/%=%) \
		$(patsubst selftests/%,%,$(wildcard selftests/*/*_test.sh)))

test:
	@scripts/test --kernels '$(KERNELS)' --cpus '$(CPUS)' --tests '$(TESTS)'

test-native:
	@scripts/test --kernels native --cpus 1 --tests '$(TESTS)'

test-debug:
	@scripts/test --kernels debug --tests '$(TESTS)' --cpus '$(one_size)'

test-arm64:
	@scripts/arm64 scripts/test --kernels arm64 --tests '$(TESTS)' --cpus '$(one_size)'

coverage test-model test-tools test-install test-packages:
	@scripts/$@

soak: export GMP_TEST_TIMEOUT = 14400
soak:
	@GMP_FUZZ_CALLS=$(or $(CALLS),10000000) GMP_FAULT_STRIDE=1 \
		scripts/test --kernels debug --cpus '$(one_size)' --tests 'abuse/faults abuse/fuzz'
	@GMP_UPSETS=1000 GMP_UPSET_SECONDS=$(or $(SECONDS),1800) GMP_GROWTH=50 scripts/test \
		--kernels 6.12 --cpus '$(one_size)' --tests 'abuse/upset abuse/suspend abuse/growth'
	@scripts/test --kernels kcsan --cpus '$(one_size)' --tests '*'
