# SPDX-License-Identifier: GPL-2.0

# An emulated probe faults twice, and interrupts the other CPUs.
cflags-selftests/goabi/scale_test = -fno-stack-clash-protection

# What errno_test runs: one program, as each compiler's optimiser leaves it.
errno_cc_gcc = $(GCC_PREFIX)gcc
errno_cc_gcc-lto = $(errno_cc_gcc) -flto
errno_cc_clang = clang-22 --target=$(arch)-linux-gnu
errno_cc_clang-lto = $(errno_cc_clang) -flto -fuse-ld=lld
errno_programs := $(addprefix $(O)/selftests/goabi/errno-,gcc gcc-lto clang clang-lto)

$(errno_programs): $(O)/selftests/goabi/errno-%: $(wildcard selftests/goabi/errno/*.c) \
		$(O)/lib/libgmpuser.a
	$(call quiet,CC)mkdir -p $(@D) && $(errno_cc_$*) -O2 $(common_flags) -o $@ $^

$(O)/selftests/goabi/errno_test: | $(errno_programs)
