/* SPDX-License-Identifier: MIT */
/* The selftests' cpufreq driver, with nine even rungs. */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include <stdlib.h>

#include "bench.h"

#define KHZ(rung) (4000000 - 400000 * (rung))

static inline void driver_load(void)
{
	bench_check(!system(
		"insmod \"$GMP_MODULES/gmp_test_cpufreq.ko\" mhz=$(seq -s, 4000 -400 800)"));
}

static inline void driver_unload(void)
{
	bench_check(!system("rmmod gmp_test_cpufreq"));
}

#endif
