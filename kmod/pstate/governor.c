// SPDX-License-Identifier: GPL-2.0
/*
 * The cpufreq governor "gmpsched". cpufreq pins the module of a governor in use
 * and loads one by the name cpufreq_<governor>, so the registration is a module
 * of its own. The ladders, which exist under any governor, are in gmpsched.ko.
 */
#include <linux/module.h>

#include "pstate/governor.h"

static struct cpufreq_governor governor = {
	.name = "gmpsched",
	.owner = THIS_MODULE,
	.flags = CPUFREQ_GOV_DYNAMIC_SWITCHING | CPUFREQ_GOV_STRICT_TARGET,
	.init = gmp_governor_init,
	.exit = gmp_governor_exit,
	.start = gmp_governor_start,
	.stop = gmp_governor_stop,
	.limits = gmp_governor_limits,
};

cpufreq_governor_init(governor);
cpufreq_governor_exit(governor);

MODULE_DESCRIPTION("cpufreq governor that walks gmpsched's P-state ladders");
MODULE_LICENSE("GPL");
