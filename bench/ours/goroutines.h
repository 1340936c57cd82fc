/* SPDX-License-Identifier: MIT */
/* A goroutine benchmark defines start(), which runs as the first goroutine. */
#ifndef BENCH_GOROUTINES_H
#define BENCH_GOROUTINES_H

#include <gmpuser.h>

#include "bench.h"

static void start(void *arg);

static inline void go(void (*fn)(void *), void *arg)
{
	bench_check(!gmp_go(fn, arg));
}

/* Start @n goroutines that each call gmp_wg_done() on their argument, and wait for them. */
static inline void go_and_wait(void (*fn)(void *), int n)
{
	struct gmp_wg wg = { 0 };

	gmp_wg_add(&wg, n);
	for (int i = 0; i < n; i++)
		go(fn, &wg);
	gmp_wg_wait(&wg);
}

static inline struct gmp_chan *chan_of_long(size_t capacity)
{
	struct gmp_chan *chan = gmp_chan_new(sizeof(long), capacity);

	bench_check(chan);
	return chan;
}

int main(void)
{
	bench_check(!gmp_run(start, NULL, NULL));
}

#endif
