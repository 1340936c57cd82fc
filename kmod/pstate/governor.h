/* SPDX-License-Identifier: GPL-2.0 */
/* What gmpsched.ko exports for cpufreq_gmpsched.ko: the callbacks of a governor. */
#ifndef GMP_PSTATE_GOVERNOR_H
#define GMP_PSTATE_GOVERNOR_H

#include <linux/cpufreq.h>

int gmp_governor_init(struct cpufreq_policy *policy);
void gmp_governor_exit(struct cpufreq_policy *policy);
int gmp_governor_start(struct cpufreq_policy *policy);
void gmp_governor_stop(struct cpufreq_policy *policy);
void gmp_governor_limits(struct cpufreq_policy *policy);

#endif
