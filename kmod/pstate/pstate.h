/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_PSTATE_H
#define GMP_PSTATE_H

#include <linux/fs.h>

struct proc_dir_entry;

/* @dir is /proc/gmpsched. The root scheduler runs from before init until after exit. */
static inline int gmp_pstate_init(struct proc_dir_entry *dir)
{
	return 0;
}

static inline void gmp_pstate_exit(void)
{
}

static inline long gmp_pstate_ioctl(struct file *file, unsigned int cmd, void __user *arg)
{
	return -ENOTTY;
}

/* @file is being closed for the last time. */
static inline void gmp_pstate_release(struct file *file)
{
}

/* The rung that @cpu is on, or a negative number if it has no ladder. */
static inline int gmp_pstate_rung(int cpu)
{
	return -ENODEV;
}

/* A P on @cpu has a backlog. Any context but the switch hook; called often. */
static inline void gmp_pstate_nudge(int cpu)
{
}

#endif
