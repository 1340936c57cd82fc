// SPDX-License-Identifier: MIT
/* priority: a request that fans out, beside a load that fills every P. FLAT: no priorities. */
#include <stdatomic.h>
#include <stdlib.h>

#include "goroutines.h"

enum {
	LOAD_PER_CPU = 50,
	FANOUT = 4
};

static atomic_bool stop;

static void load(void *unused)
{
	for (; !atomic_load(&stop); gmp_yield())
		bench_compute();
}

static void part(void *wg)
{
	gmp_wg_done(wg);
}

static int64_t sample(void)
{
	int64_t due = bench_now() + MS;

	gmp_sleep_until(due);
	go_and_wait(part, FANOUT);
	return bench_now() - due;
}

static void start(void *arg)
{
	bool flat = getenv("FLAT");

	bench_check(flat || !gmp_set_priority(GMP_PRIORITY_LOW));
	for (int i = LOAD_PER_CPU * bench_cpus(); i; i--)
		go(load, NULL);
	bench_check(flat || !gmp_set_priority(GMP_PRIORITY_HIGH));
	bench_latency(sample, 99);
	atomic_store(&stop, true);
}
