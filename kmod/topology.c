// SPDX-License-Identifier: GPL-2.0
/* Where a P is: what its CPU shares with others. */
#include <linux/topology.h>

#include "compat.h"
#include "sched.h"

/* Any context. */
void gmp_p_set_cpu(struct gmp_p *p, int cpu)
{
	u16 *place = p->shared->place;
	u16 core = cpumask_first(topology_sibling_cpumask(cpu));
	u16 cluster = gmp_cpu_cluster_id(cpu);

	WRITE_ONCE(p->cpu, cpu);
	WRITE_ONCE(place[GMP_LEVEL_CORE], core);
	WRITE_ONCE(place[GMP_LEVEL_CLUSTER], cluster == U16_MAX ? core : cluster);
	WRITE_ONCE(place[GMP_LEVEL_CACHE], gmp_cpu_cache_id(cpu));
	WRITE_ONCE(place[GMP_LEVEL_NODE], cpu_to_node(cpu));
}
