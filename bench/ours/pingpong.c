// SPDX-License-Identifier: MIT
/* pingpong: round trips over two unbuffered channels. */
#include "goroutines.h"

static struct gmp_chan *ping, *pong;

static void partner(void *arg)
{
	long n;

	while (!gmp_chan_recv(ping, &n))
		gmp_chan_send(pong, &n);
}

static void run(void)
{
	for (long i = 0, reply; i < PINGPONG_TRIPS; i++) {
		gmp_chan_send(ping, &i);
		bench_check(!gmp_chan_recv(pong, &reply) && reply == i);
	}
}

static void start(void *arg)
{
	ping = chan_of_long(0);
	pong = chan_of_long(0);
	go(partner, NULL);
	bench_throughput(run, PINGPONG_TRIPS);
	gmp_chan_close(ping);
}
