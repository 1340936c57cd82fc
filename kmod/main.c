// SPDX-License-Identifier: GPL-2.0
/*
 * gmpsched: Go's G-M-P scheduler as a kernel module. docs/architecture.md is the
 * map; this file only starts the parts in order and stops them in reverse.
 */
#include "compat.h" /* first, so that an unsupported kernel is told why */

#include <linux/module.h>

#include "dev.h"
#include "go/go.h"
#include "kthread/root.h"
#include "netlink.h"
#include "pstate/pstate.h"
#include "ring/ring.h"
#include "sched.h"
#include "stat.h"
#include "trace.h"

static struct proc_dir_entry *proc_dir;

static int __init gmp_init(void)
{
	int err;

	gmp_trace_init();
	err = gmp_hook_init() ?: gmp_world_init();
	if (err)
		return err;
	err = gmp_scheds_init();
	if (err)
		return err;
	err = gmp_procs_init();
	if (err)
		goto scheds;
	err = gmp_root_init();
	if (err)
		goto procs;
	err = gmp_ring_init();
	if (err)
		goto root;
	gmp_tick_init();
	err = -ENOMEM;
	proc_dir = proc_mkdir("gmpsched", NULL);
	if (!proc_dir)
		goto ring;
	err = gmp_pstate_init(proc_dir);
	if (err)
		goto proc;
	err = gmp_stat_init(proc_dir);
	if (err)
		goto pstate;
	err = gmp_netlink_init();
	if (err)
		goto stat;
	err = gmp_dev_init();
	if (err)
		goto netlink;
	return 0;

netlink:
	gmp_netlink_exit();
stat:
	gmp_stat_exit();
pstate:
	gmp_pstate_exit();
proc:
	proc_remove(proc_dir);
ring:
	gmp_ring_exit();
root:
	gmp_root_exit();
procs:
	gmp_procs_exit();
scheds:
	gmp_scheds_exit();
	gmp_hook_exit();
	return err;
}

static void __exit gmp_exit(void)
{
	gmp_dev_exit();
	gmp_scheds_settle();
	gmp_netlink_exit();
	gmp_stat_exit();
	gmp_pstate_exit();
	proc_remove(proc_dir);
	gmp_tick_exit();
	gmp_ring_exit();
	gmp_root_exit();
	gmp_procs_exit();
	gmp_scheds_exit();
	gmp_world_exit();
	gmp_hook_exit();
}

module_init(gmp_init);
module_exit(gmp_exit);

MODULE_DESCRIPTION("Go's G-M-P scheduler for kernel tasks and C goroutines");
MODULE_LICENSE("GPL");
