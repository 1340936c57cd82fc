// SPDX-License-Identifier: MIT
/* parked: resident memory for each goroutine that waits on a channel. */
#include "goroutines.h"

static struct gmp_chan *gate;

static void task(void *started)
{
	long nothing;

	gmp_wg_done(started);
	gmp_chan_recv(gate, &nothing);
}

static void start(void *arg)
{
	long before = bench_resident_bytes();

	gate = chan_of_long(0);
	go_and_wait(task, PARKED_TASKS);
	bench_report((double)(bench_resident_bytes() - before) / PARKED_TASKS);
	gmp_chan_close(gate);
}
