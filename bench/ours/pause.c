// SPDX-License-Identifier: MIT
/* pause: stop the world and start it again, while endless loops hold the other Ps. */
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
	int64_t then;

	gmp_sleep(MS);
	then = bench_now();
	bench_check(!gmp_world_stop(GMP_FOREVER) && !gmp_world_start());
	return bench_now() - then;
}

static void start(void *arg)
{
	for (int i = bench_cpus() - 1; i; i--)
		go(hog, NULL);
	bench_latency(sample, 50);
	atomic_store(&stop, true);
}
