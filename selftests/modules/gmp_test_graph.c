// SPDX-License-Identifier: GPL-2.0
/* The state guard as the kernel compiles it, for selftests/core/graph_test.c. */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "probe.h"

static struct race race;
static struct proc_dir_entry *entry;

static long do_move(struct probe_move __user *arg)
{
	struct probe_move move;

	if (copy_from_user(&move, arg, sizeof(move)))
		return -EFAULT;
	probe_move(&move);
	return copy_to_user(arg, &move, sizeof(move)) ? -EFAULT : 0;
}

static long do_race(struct probe_race __user *arg)
{
	struct probe_race racer;
	u32 i;

	if (copy_from_user(&racer, arg, sizeof(racer)))
		return -EFAULT;
	for (i = 0; i < racer.rounds; i++) {
		race_round(&race, racer.id, i, &racer.tally);
		if (!(i % 256))
			cond_resched();
	}
	racer.race = race;
	return copy_to_user(arg, &racer, sizeof(racer)) ? -EFAULT : 0;
}

static long graph_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case PROBE_MOVE:
		return do_move((void __user *)arg);
	case PROBE_RACE:
		return do_race((void __user *)arg);
	}
	return -ENOTTY;
}

static const struct proc_ops graph_ops = { .proc_ioctl = graph_ioctl };

static int __init graph_init(void)
{
	entry = proc_create(KBUILD_MODNAME, 0400, NULL, &graph_ops);
	return entry ? 0 : -ENOMEM;
}

static void __exit graph_exit(void)
{
	proc_remove(entry);
}

module_init(graph_init);
module_exit(graph_exit);

MODULE_DESCRIPTION("gmpsched selftests: the state guard");
MODULE_LICENSE("GPL");
