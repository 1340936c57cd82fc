// SPDX-License-Identifier: MIT
/* plain: what a program's own threads do with the runtime, from its start to its stop. */
#include <gmpuser.h>

#include "bench.h"

static struct gmp_chan *there, *back;
static struct gmp_wg wg;

static void task(void *arg)
{
	gmp_wg_done(&wg);
}

static void submit(long n)
{
	while (n--) {
		gmp_wg_add(&wg, bench_arg);
		for (int i = 0; i < bench_arg; i++)
			bench_check(!gmp_go(task, NULL));
		gmp_wg_wait(&wg);
	}
}

static void trip_task(long id, long n)
{
	for (long got; n--;) {
		if (id)
			bench_check(!gmp_chan_recv(there, &got) && !gmp_chan_send(back, &got));
		else
			bench_check(!gmp_chan_send(there, &n) && !gmp_chan_recv(back, &got));
	}
}

static void trip(long n)
{
	bench_threads(trip_task, 2, n);
}

static void answer(void *n)
{
	trip_task(1, (long)n);
}

static void trip_to_goroutine(long n)
{
	bench_check(!gmp_go(answer, (void *)n));
	trip_task(0, n);
}

static void stream_task(long id, long n)
{
	for (long got; n--;)
		bench_check(!(id ? gmp_chan_recv(there, &got) : gmp_chan_send(there, &n)));
}

static void stream(long n)
{
	bench_threads(stream_task, 2, n);
}

static void start_stop(long n)
{
	while (n--) {
		gmp_wg_add(&wg, 1);
		bench_check(!gmp_run(task, NULL, NULL));
	}
}

static const struct bench_case cases[] = {
	{ "go and wait", submit, 1 },	 { "go 1,000 and wait", submit, 1000, 1000 },
	{ "channel, round trip", trip }, { "channel, round trip to a task", trip_to_goroutine },
	{ "channel, stream", stream },
};

int main(void)
{
	there = gmp_chan_new(sizeof(long), QUEUE_CAPACITY);
	back = gmp_chan_new(sizeof(long), QUEUE_CAPACITY);
	bench_check(there && back && !gmp_start(NULL));
	bench_cases(cases);
	bench_check(!gmp_stop(GMP_FOREVER, NULL));
	bench_case(&(struct bench_case){ "start and stop", start_stop });
}
