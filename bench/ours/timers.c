// SPDX-License-Identifier: MIT
/* timers: set a million timers, then cancel them. */
#include "goroutines.h"

static struct gmp_timer *pending[TIMERS];

static void run(void)
{
	for (long i = 0; i < TIMERS; i++)
		gmp_timer_set(pending[i], gmp_now() + bench_timer_delay(i), 0);
	for (long i = 0; i < TIMERS; i++)
		bench_check(gmp_timer_stop(pending[i]) == 1);
}

static void start(void *arg)
{
	for (long i = 0; i < TIMERS; i++) {
		pending[i] = gmp_timer_new();
		bench_check(pending[i]);
	}
	bench_throughput(run, TIMERS);
}
