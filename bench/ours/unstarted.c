// SPDX-License-Identifier: MIT
/* unstarted: resident memory for each goroutine that has yet to run, on one P. */
#include <stdatomic.h>

#include "goroutines.h"

static atomic_long backlog;

static void task(void *arg UNUSED)
{
	atomic_fetch_sub(&backlog, 1);
}

/* When the spawner is preempted the backlog runs, so it is the peak that was paid for. */
static void start(void *arg UNUSED)
{
	long before, peak = 0;

	/* Get the threads and code that preemption needs out of the way. */
	go(task, NULL);
	atomic_fetch_add(&backlog, 1);
	while (atomic_load(&backlog))
		;

	bench_resident_bytes();
	before = bench_resident_bytes();
	for (int i = 0; i < 10 * PARKED_TASKS; i++) {
		long n = atomic_fetch_add(&backlog, 1) + 1;

		go(task, NULL);
		if (n > peak)
			peak = n;
	}
	bench_report((double)(bench_resident_bytes() - before) / peak);
}
