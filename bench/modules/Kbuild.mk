# SPDX-License-Identifier: GPL-2.0
#
# GMP_BENCH=time adds gmp_bench.ko. GMP_BENCH=count makes a gmpsched.ko that reports
# its writes, atomics and locks to gmp_count.ko.

ifeq ($(GMP_BENCH),count)
obj-m += bench/modules/gmp_count.o
CFLAGS_bench/modules/gmp_count.o = -Wno-missing-prototypes -Wno-missing-declarations
CFLAGS_REMOVE_bench/modules/gmp_count.o = $(CC_FLAGS_FTRACE)
counted := -fsanitize=thread --param tsan-instrument-func-entry-exit=0 \
	-include $(src)/bench/modules/counted.h
$(foreach object,$(gmpsched-y),$(eval CFLAGS_$(object) += $(counted)))
else
obj-m += bench/modules/gmp_bench.o
endif
