// SPDX-License-Identifier: MIT
/* handoff: on one P, ready a goroutine and block; how long until it runs? */
#include "goroutines.h"

static struct gmp_chan *readied, *delays;

static void partner(void *arg)
{
	long then;

	while (!gmp_chan_recv(readied, &then)) {
		long delay = bench_now() - then;

		gmp_chan_send(delays, &delay);
	}
}

static int64_t sample(void)
{
	long now = bench_now(), delay;

	gmp_chan_send(readied, &now);
	bench_block(2 * MS);
	bench_check(!gmp_chan_recv(delays, &delay));
	return delay;
}

static void start(void *arg)
{
	readied = chan_of_long(1);
	delays = chan_of_long(1);
	go(partner, NULL);
	bench_latency(sample, 50);
	gmp_chan_close(readied);
}
