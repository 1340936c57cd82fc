// SPDX-License-Identifier: MIT
/* spawn: start empty goroutines and wait for them. */
#include "goroutines.h"

static void task(void *wg)
{
	gmp_wg_done(wg);
}

static void run(void)
{
	go_and_wait(task, SPAWN_TASKS);
}

static void start(void *arg)
{
	bench_throughput(run, SPAWN_TASKS);
}
