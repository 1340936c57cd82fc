// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "kthread/observe.h"

DEFINE_PER_CPU(int, gmp_until_probe);

/* Skips @g if the slot is taken: evicting would lose just the slow ones. */
void gmp_probe_start(struct gmp_probe *probe, const void *g)
{
	raw_cpu_write(gmp_until_probe, GMP_PROBE_EVERY - 1);
	if (!READ_ONCE(probe->g) && !cmpxchg(&probe->g, NULL, g))
		probe->since = ktime_get_ns();
}

void gmp_probe_end(struct gmp_probe *probe, struct gmp_p *p)
{
	gmp_latency_add(p->shared, ktime_get_ns() - probe->since);
	/* Pairs with the cmpxchg() above, whose caller then overwrites what we have read. */
	smp_store_release(&probe->g, NULL);
}
