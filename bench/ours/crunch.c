// SPDX-License-Identifier: MIT
/* crunch: goroutines only compute, so they switch only when preempted. */
#include "goroutines.h"

static void task(void *wg)
{
	bench_crunch_task();
	gmp_wg_done(wg);
}

static void run(void)
{
	go_and_wait(task, CRUNCH_TASKS);
}

static void start(void *arg)
{
	bench_throughput(run, CRUNCH_TASKS * CRUNCH_STEPS);
}
