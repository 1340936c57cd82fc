/* SPDX-License-Identifier: GPL-2.0 */
/* The log of gmp_test_cpufreq.ko. Reading gives the records so far; writing empties it. */
#ifndef GMP_TEST_CPUFREQ_H
#define GMP_TEST_CPUFREQ_H

#include <linux/types.h>

#define FREQ_LOG_NAME "gmp_test_cpufreq"
#define FREQ_LOG_PATH "/proc/" FREQ_LOG_NAME
#define FREQ_ZONE     "gmp_test"

enum freq_event {
	FREQ_SET,    /* the driver was asked to change the frequency */
	FREQ_BEFORE, /* gmpsched's notifier, if the module was loaded with notify=1 */
	FREQ_AFTER,
};

struct freq_record {
	__u64 ns; /* CLOCK_MONOTONIC */
	__u32 from_khz;
	__u32 to_khz;
	__u16 cpu; /* the first of the policy's */
	__u8 event;
	__u8 by_root_m; /* the caller was a kthread of the root scheduler */
	__s32 err;
};

#endif
