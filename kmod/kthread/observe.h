/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Timing the wait from runnable to running, for one kernel G in GMP_PROBE_EVERY.
 *
 * A G has no room for a time stamp, so those that are being timed have a slot in
 * their scheduler's table. Looking there costs the rest a load that seldom misses.
 */
#ifndef GMP_KTHREAD_OBSERVE_H
#define GMP_KTHREAD_OBSERVE_H

#include <linux/hash.h>
#include <linux/percpu.h>

#include "sched.h"

#define GMP_TIMING_BITS 7

struct gmp_timing {
	const void *g; /* or NULL. Whoever owns that G owns the slot */
	u64 since;
};

struct gmp_timings {
	struct gmp_timing slot[1 << GMP_TIMING_BITS];
};

DECLARE_PER_CPU(int, gmp_until_timing);

void gmp_timing_start(struct gmp_timing *timing, const void *g);
void gmp_timing_end(struct gmp_timing *timing, struct gmp_p *p);

/* Before @g, which is runnable, is queued. */
static inline void gmp_observe_ready(struct gmp_timings *timings, const void *g)
{
	/* Raw: if the count is disturbed, some other G is timed instead. */
	if (unlikely(raw_cpu_dec_return(gmp_until_timing) < 0))
		gmp_timing_start(&timings->slot[hash_ptr(g, GMP_TIMING_BITS)], g);
}

/* For the M that holds @p, and is about to run @g. */
static inline void gmp_observe_run(struct gmp_timings *timings, const void *g, struct gmp_p *p)
{
	struct gmp_timing *timing = &timings->slot[hash_ptr(g, GMP_TIMING_BITS)];

	if (unlikely(READ_ONCE(timing->g) == g))
		gmp_timing_end(timing, p);
}

#endif
