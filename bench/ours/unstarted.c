// SPDX-License-Identifier: MIT
/* unstarted: resident memory for each goroutine that has yet to run. */
#include <gmpuser.h>

#include "bench.h"

static bool any_ran;

static void task(void *arg)
{
	any_ran = true;
}

static void start(void *arg)
{
	long before;

	/* The first reading brings in the code that takes it. */
	bench_resident_bytes();
	before = bench_resident_bytes();
	for (int i = 0; i < 4 * PARKED_TASKS; i++)
		bench_check(!gmp_go(task, NULL));
	bench_check(!any_ran);
	bench_report((double)(bench_resident_bytes() - before) / (4 * PARKED_TASKS));
}

int main(void)
{
	/* One P, and a slice that outlasts the spawning. */
	const struct gmp_opts opts = { .procs = 1, .slice_ns = 1000 * MS };

	bench_check(!gmp_run(start, NULL, &opts));
}
