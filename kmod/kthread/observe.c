// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "kthread/observe.h"

DEFINE_PER_CPU(int, gmp_until_timing);

/* Skips @g if the slot is taken: evicting would lose just the slow ones. */
void gmp_timing_start(struct gmp_timing *timing, const void *g)
{
	raw_cpu_write(gmp_until_timing, GMP_PROBE_EVERY - 1);
	if (!READ_ONCE(timing->g) && !cmpxchg(&timing->g, NULL, g))
		timing->since = ktime_get_ns();
}

void gmp_timing_end(struct gmp_timing *timing, struct gmp_p *p)
{
	gmp_latency_add(p->shared, ktime_get_ns() - timing->since);
	/* Pairs with the cmpxchg() above, whose caller then overwrites what we have read. */
	smp_store_release(&timing->g, NULL);
}
