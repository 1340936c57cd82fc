// SPDX-License-Identifier: MIT
/* blockmix: goroutines compute, and block behind the back of the runtime. */
#include "goroutines.h"

static void task(void *wg)
{
	bench_blockmix_task();
	gmp_wg_done(wg);
}

static void run(void)
{
	go_and_wait(task, BLOCKMIX_TASKS);
}

static void start(void *arg)
{
	bench_throughput(run, BLOCKMIX_TASKS * BLOCKMIX_STEPS);
}
