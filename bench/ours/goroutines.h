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
	struct gmp_wg wg = {};

	gmp_wg_add(&wg, n);
	for (int i = 0; i < n; i++)
		go(fn, &wg);
	gmp_wg_wait(&wg);
}

struct part {
	void (*task)(long id, long n);
	long id, n;
};

static inline void *play_part(void *arg)
{
	struct part *part = arg;

	part->task(part->id, part->n);
	return NULL;
}

/* As bench_threads(), with goroutines. */
static inline void together(void (*task)(long id, long n), int tasks, long n)
{
	struct gmp_task *handles[tasks];
	struct part args[tasks];

	for (int i = 0; i < tasks; i++) {
		args[i] = (struct part){ task, i, n };
		bench_check(!gmp_spawn(&handles[i], play_part, &args[i], NULL));
	}
	for (int i = 0; i < tasks; i++) {
		bench_check(!gmp_join(handles[i], NULL, GMP_FOREVER));
		gmp_task_release(handles[i]);
	}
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
