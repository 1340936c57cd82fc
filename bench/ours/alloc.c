// SPDX-License-Identifier: MIT
/* alloc: goroutines allocate small objects and others free them; with MALLOC set, by glibc. */
#include <stdlib.h>

#include "goroutines.h"

enum {
	PAIRS = 2,
	BATCH = 256,
	BATCHES = 200
};

static void *(*allocate)(size_t size) = gmp_alloc;
static void (*release)(void *object) = gmp_free;
static struct gmp_chan *parcels;

/* A parcel is a list, of objects from 16 to 256 bytes. */
static void producer(void *unused)
{
	for (int i = 0; i < BATCHES; i++) {
		void **list = NULL;

		for (int j = 0; j < BATCH; j++) {
			void **object = allocate(16 + (size_t)(i + j * 7) % 16 * 16);

			bench_check(object);
			*object = list;
			list = object;
		}
		gmp_chan_send(parcels, &list);
	}
}

static void consumer(void *wg)
{
	for (int i = 0; i < BATCHES; i++) {
		void **list, **next;

		bench_check(!gmp_chan_recv(parcels, &list));
		for (; list; list = next) {
			next = *list;
			release(list);
		}
	}
	gmp_wg_done(wg);
}

static void run(void)
{
	for (int i = 0; i < PAIRS; i++)
		go(producer, NULL);
	go_and_wait(consumer, PAIRS);
}

static void start(void *arg)
{
	if (getenv("MALLOC")) {
		allocate = malloc;
		release = free;
	}
	parcels = chan_of_long(8);
	bench_throughput(run, (long)PAIRS * BATCHES * BATCH);
}
