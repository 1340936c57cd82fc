// SPDX-License-Identifier: MIT
/* netwake: the age of what util/ticker writes, while yielding goroutines fill every P. */
#include <stdatomic.h>
#include <unistd.h>

#include "goroutines.h"

static atomic_bool stop;
static int64_t began;

static void yielder(void *arg)
{
	while (!atomic_load(&stop))
		gmp_yield();
}

static int64_t sample(void)
{
	int64_t sent;

	do {
		bench_check(gmp_read(STDIN_FILENO, &sent, sizeof(sent), GMP_FOREVER) ==
			    sizeof(sent));
	} while (sent < began);
	return bench_now() - sent;
}

static void start(void *arg)
{
	for (int i = BUSY_PER_CPU * bench_cpus(); i; i--)
		go(yielder, NULL);
	began = bench_now();
	bench_latency(sample, 99);
	atomic_store(&stop, true);
}
