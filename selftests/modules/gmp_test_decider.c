// SPDX-License-Identifier: GPL-2.0
/* A P-state decision function that always wants the same rung. */
#include <linux/module.h>

#include "pstate/notifier.h"

static unsigned int rung;
module_param(rung, uint, 0444);

static unsigned int decide(const struct gmp_pstate_record *record)
{
	return rung;
}

static int __init decider_init(void)
{
	return gmp_pstate_register_decider(decide);
}

static void __exit decider_exit(void)
{
	gmp_pstate_unregister_decider(decide);
}

module_init(decider_init);
module_exit(decider_exit);

MODULE_DESCRIPTION("gmpsched test: a plug-in P-state decision");
MODULE_LICENSE("GPL");
