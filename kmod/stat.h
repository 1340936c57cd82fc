/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_STAT_H
#define GMP_STAT_H

#include <linux/proc_fs.h>

#include "sched.h"

struct gmp_p_stat {
	u32 status; /* with its owner */
	int cpu;
	int rung; /* negative: none */
	u32 runq;
	u64 switches, completed, steals, handoffs, preempts;
	u64 busy_ns, idle_ns;
};

bool gmp_sched_visible(const struct gmp_sched *s, kuid_t reader);
unsigned int gmp_sched_nr_idle(const struct gmp_sched *s);
void gmp_p_read(const struct gmp_p *p, struct gmp_p_stat *st);

int gmp_stat_init(struct proc_dir_entry *dir);
void gmp_stat_exit(void);

#endif
