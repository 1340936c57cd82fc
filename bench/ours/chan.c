// SPDX-License-Identifier: MIT
/* chan: channels and select. */
#include "goroutines.h"

#define MAX_CASES   64
#define MAX_ELEMENT 32768

static struct gmp_chan *chans[MAX_CASES], *reply, *wide;

static void buffered(long n)
{
	for (long got; n--;)
		bench_check(!gmp_chan_send(chans[0], &n) && !gmp_chan_recv(chans[0], &got));
}

static void try_empty(long n)
{
	while (n--)
		bench_check(gmp_chan_recv_until(chans[0], NULL, GMP_NOWAIT) == -ETIMEDOUT);
}

static void new_close(long n)
{
	while (n--) {
		struct gmp_chan *chan = chan_of_long(1);

		gmp_chan_close(chan);
		gmp_chan_free(chan);
	}
}

static void stream_task(long id, long n)
{
	static char elements[2][MAX_ELEMENT];

	while (n--)
		bench_check(!(id ? gmp_chan_send(wide, elements[1]) :
				   gmp_chan_recv(wide, elements[0])));
}

static void stream(long n)
{
	wide = gmp_chan_new(bench_arg, 16);
	bench_check(wide);
	together(stream_task, 2, n);
	gmp_chan_free(wide);
}

/* Sends on the last of bench_arg channels, and waits for each reply. */
static void ask(long n)
{
	while (n--)
		bench_check(!gmp_chan_send(chans[bench_arg - 1], &n) &&
			    !gmp_chan_recv(reply, NULL));
}

static void deadline_task(long id, long n)
{
	for (long got; id && n--;) {
		bench_check(!gmp_chan_recv_until(chans[0], &got, gmp_now() + 60000 * MS));
		gmp_chan_send(reply, &got);
	}
	if (!id)
		ask(n);
}

static void with_deadline(long n)
{
	together(deadline_task, 2, n);
}

/* Receives from any of bench_arg channels. The cases are built each time, as Go's are. */
static int choose(int64_t deadline)
{
	struct gmp_case cases[MAX_CASES];
	long got;

	for (int i = 0; i < bench_arg; i++)
		cases[i] = gmp_case_recv(chans[i], &got);
	return gmp_select(cases, bench_arg, deadline);
}

static void select_ready(long n)
{
	while (n--) {
		gmp_chan_send(chans[bench_arg - 1], &n);
		bench_check(choose(GMP_FOREVER) == bench_arg - 1);
	}
}

static void select_default(long n)
{
	while (n--)
		bench_check(choose(GMP_NOWAIT) == -ETIMEDOUT);
}

static void select_task(long id, long n)
{
	while (id && n--)
		bench_check(choose(GMP_FOREVER) == bench_arg - 1 && !gmp_chan_send(reply, &n));
	if (!id)
		ask(n);
}

static void select_blocking(long n)
{
	together(select_task, 2, n);
}

static const struct bench_case cases[] = {
	{ "send and receive", buffered },
	{ "try, empty", try_empty },
	{ "new and close", new_close },
	{ "256 B elements", stream, 256 },
	{ "4 KiB elements", stream, 4096 },
	{ "32 KiB elements", stream, 32768 },
	{ "round trip with deadline", with_deadline, 1 },
	{ "select of 2, ready", select_ready, 2 },
	{ "select of 2, default", select_default, 2 },
	{ "select of 2, blocking", select_blocking, 2 },
	{ "select of 16, ready", select_ready, 16 },
	{ "select of 16, blocking", select_blocking, 16 },
	{ "select of 64, ready", select_ready, 64 },
};

static void start(void *arg)
{
	for (int i = 0; i < MAX_CASES; i++)
		chans[i] = chan_of_long(1);
	reply = chan_of_long(1);
	bench_cases(cases);
}
