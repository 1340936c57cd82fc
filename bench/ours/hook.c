// SPDX-License-Identifier: MIT
/*
 * hook: what a client elsewhere costs two plain threads that play ping-pong over
 * pipes on one CPU, where every write is followed by a switch.
 *
 * The machine's speed drifts by more than the effect. So each short window of
 * ping-pong is divided by a window of the same calls made without a switch, and
 * each spell with a client is compared with the spell without one before it.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include <gmpuser/ring.h>

#include "bench.h"

#define SPELLS	5
#define WINDOWS 61
#define WINDOW	(2 * MS)
/* The module detaches its probe two seconds after the last client has gone. */
#define DETACHED (2400 * MS)

static int ping[2], pong[2], loop[2];

static void *partner(void *arg)
{
	for (char byte; read(ping[0], &byte, 1) == 1;)
		bench_check(write(pong[1], &byte, 1) == 1);
	return NULL;
}

static double window(int out, int in)
{
	const int64_t start = bench_now();
	int64_t now;
	long trips = 0;
	char byte = 0;

	do {
		for (int i = 0; i < 8; i++, trips++)
			bench_check(write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1);
		now = bench_now();
	} while (now < start + WINDOW);
	return (double)(now - start) / trips;
}

/* Stores the time of a round trip, and returns it relative to the calls alone. */
static double spell(double *ns)
{
	double trips[WINDOWS], relative[WINDOWS];

	for (int i = 0; i < WINDOWS; i++) {
		trips[i] = window(ping[1], pong[0]);
		relative[i] = trips[i] / window(loop[1], loop[0]);
	}
	*ns = bench_percentile(trips, WINDOWS, 50);
	return bench_percentile(relative, WINDOWS, 50);
}

int main(void)
{
	double cost[SPELLS], without[SPELLS], with[SPELLS];
	struct gmp_ring *client;
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	bench_check(!sched_setaffinity(0, sizeof(one), &one));
	bench_check(!pipe(ping) && !pipe(pong) && !pipe(loop));
	bench_check(!pthread_create(&thread, NULL, partner, NULL));
	for (int i = 0; i < SPELLS; i++) {
		double before;

		for (int64_t end = bench_now() + DETACHED; bench_now() < end;)
			window(ping[1], pong[0]);
		before = spell(&without[i]);
		bench_check(!gmp_ring_open(&client, 1));
		cost[i] = 100 * (spell(&with[i]) / before - 1);
		gmp_ring_close(client);
	}
	printf("%f %f %f\n", bench_percentile(cost, SPELLS, 50),
	       bench_percentile(without, SPELLS, 50), bench_percentile(with, SPELLS, 50));
}
