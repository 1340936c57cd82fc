// SPDX-License-Identifier: MIT
/* queue: several senders and receivers share one buffered channel. */
#include "goroutines.h"

static struct gmp_chan *queue;

static void sender(void *arg)
{
	for (long i = 0; i < QUEUE_ITEMS; i++)
		gmp_chan_send(queue, &i);
}

static void receiver(void *wg)
{
	for (long i = 0, item; i < QUEUE_ITEMS; i++)
		bench_check(!gmp_chan_recv(queue, &item));
	gmp_wg_done(wg);
}

static void run(void)
{
	for (int i = 0; i < QUEUE_PAIRS; i++)
		go(sender, NULL);
	go_and_wait(receiver, QUEUE_PAIRS);
}

static void start(void *arg)
{
	queue = chan_of_long(QUEUE_CAPACITY);
	bench_throughput(run, QUEUE_PAIRS * QUEUE_ITEMS);
}
