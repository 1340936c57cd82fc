// SPDX-License-Identifier: MIT
/* neighbour: a busy program's throughput, and how late its 1 ms sleeps end. */
#include <stdatomic.h>

#include "goroutines.h"

static atomic_bool stop;
static atomic_long steps;

static void worker(void *unused)
{
	for (; !atomic_load(&stop); gmp_yield()) {
		bench_compute();
		steps++;
	}
}

static int64_t sample(void)
{
	int64_t due = bench_now() + MS;

	gmp_sleep_until(due);
	return bench_now() - due;
}

static void start(void *arg)
{
	int64_t then = bench_now();

	for (int i = CRUNCH_TASKS; i; i--)
		go(worker, NULL);
	bench_latency(sample, 99);
	bench_report((double)(bench_now() - then) / (double)steps);
	atomic_store(&stop, true);
}
