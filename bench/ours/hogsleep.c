// SPDX-License-Identifier: MIT
/* hogsleep: how late a 1 ms sleep ends while endless loops hold every P. */
#include <stdatomic.h>

#include "goroutines.h"

static atomic_bool stop;

static void hog(void *arg)
{
	while (!atomic_load(&stop))
		;
}

static int64_t sample(void)
{
	int64_t due = bench_now() + MS;

	gmp_sleep(MS);
	return bench_now() - due;
}

static void start(void *arg)
{
	for (int i = BUSY_PER_CPU * bench_cpus(); i; i--)
		go(hog, NULL);
	bench_latency(sample, 99);
	atomic_store(&stop, true);
}
