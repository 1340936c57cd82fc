// SPDX-License-Identifier: GPL-2.0
/* /proc/gmpsched/pstate: a LADDER line for each ladder, followed by a line for each rung. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "pstate/ladder.h"

static void show_ladder(struct seq_file *seq, const struct cpumask *cpus,
			const struct gmp_pstate_info *info)
{
	const struct gmp_pstate_counts *c = &info->counts;
	unsigned int i;

	seq_printf(seq, "LADDER cpus=%*pbl hook=%s rung=P%u target=P%u reason=%s",
		   cpumask_pr_args(cpus), info->hook == GMP_PSTATE_GOVERNOR ? "governor" : "floor",
		   info->rung, info->target, gmp_pstate_reason_name(info->reason));
	seq_printf(seq, " limits=P%u-P%u request=P%u-P%u heatcap=P%u util=%u backlog=%u",
		   info->limits.fastest, info->limits.slowest, info->request.fastest,
		   info->request.slowest, info->heat_cap, info->util, info->backlog);
	if (info->temp == GMP_PSTATE_NO_TEMP)
		seq_puts(seq, " temp=none");
	else
		seq_printf(seq, " temp=%d", info->temp);
	seq_printf(seq, " up=%llu down=%llu kept=%llu forced=%llu refused=%llu failed=%llu\n",
		   c->up, c->down, c->kept, c->forced, c->refused, c->failed);
	for (i = 0; i < info->nr_rungs; i++)
		seq_printf(seq, "P%u khz=%u time_ms=%llu entries=%llu\n", i, info->rungs[i].khz,
			   info->rungs[i].time_ns / NSEC_PER_MSEC, info->rungs[i].entries);
}

static int pstate_show(struct seq_file *seq, void *unused)
{
	struct gmp_pstate_info *info = kmalloc(sizeof(*info), GFP_KERNEL);
	struct gmp_ladder *l;

	if (!info)
		return -ENOMEM;
	gmp_for_each_ladder(l) {
		memset(info, 0, sizeof(*info));
		gmp_ladder_read(l, info);
		show_ladder(seq, l->policy->related_cpus, info);
	}
	kfree(info);
	return 0;
}

struct proc_dir_entry *gmp_pstate_proc_create(struct proc_dir_entry *dir)
{
	return proc_create_single("pstate", 0444, dir, pstate_show);
}
