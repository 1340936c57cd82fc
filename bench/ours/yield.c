// SPDX-License-Identifier: MIT
/* yield: goroutines take turns. */
#include "goroutines.h"

static void task(void *wg)
{
	for (int i = 0; i < YIELD_TURNS; i++)
		gmp_yield();
	gmp_wg_done(wg);
}

static void run(void)
{
	go_and_wait(task, YIELD_TASKS);
}

static void start(void *arg)
{
	bench_throughput(run, YIELD_TASKS * YIELD_TURNS);
}
