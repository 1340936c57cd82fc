/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module sees of P-states. ladder.h has the design. */
#ifndef GMP_PSTATE_H
#define GMP_PSTATE_H

#include <linux/fs.h>

struct proc_dir_entry;

#ifdef CONFIG_CPU_FREQ

/* @dir is /proc/gmpsched. The root scheduler runs from before init until after exit. */
int gmp_pstate_init(struct proc_dir_entry *dir);
void gmp_pstate_exit(void);

long gmp_pstate_ioctl(struct file *file, unsigned int cmd, void __user *arg);

/* @file is being closed for the last time. */
void gmp_pstate_release(struct file *file);

/* The rung that @cpu is on, or a negative number if it has no ladder. */
int gmp_pstate_rung(int cpu);

/* A P on @cpu has a backlog. Any context but the switch hook; called often. */
void gmp_pstate_nudge(int cpu, unsigned int backlog);

/* The policy has changed: decide again. */
void gmp_pstate_review(void);

#else

static inline void gmp_pstate_review(void)
{
}

static inline int gmp_pstate_init(struct proc_dir_entry *dir)
{
	return 0;
}

static inline void gmp_pstate_exit(void)
{
}

static inline long gmp_pstate_ioctl(struct file *file, unsigned int cmd, void __user *arg)
{
	return -ENODEV;
}

static inline void gmp_pstate_release(struct file *file)
{
}

static inline int gmp_pstate_rung(int cpu)
{
	return -ENODEV;
}

static inline void gmp_pstate_nudge(int cpu, unsigned int backlog)
{
}

#endif /* CONFIG_CPU_FREQ */
#endif
