// SPDX-License-Identifier: MIT
/*
 * trace-on: brief go|ring [WORK] runs goroutines or kernel Gs of a given size.
 * Without one, it prints the size at which each takes 10 us; give it one CPU for that.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gmpuser.h>
#include <gmpuser/ring.h>

#include "bench.h"

#define G_NS  10000
#define TASKS 200

static long work;
static struct gmp_ring *ring;
static struct gmp_wg wg;

static void task(void *unused)
{
	uint64_t x = 1;

	for (long i = 0; i < work; i++) {
		x ^= x << 13;
		x ^= x >> 7;
		x ^= x << 17;
	}
	bench_check(x);
	gmp_wg_done(&wg);
}

static void run_goroutines(void)
{
	gmp_wg_add(&wg, TASKS);
	for (int i = 0; i < TASKS; i++)
		bench_check(!gmp_go(task, NULL));
	gmp_wg_wait(&wg);
}

static void run_kernel_gs(void)
{
	static uint8_t digests[TASKS][32];
	struct gmp_cqe cqes[TASKS];

	for (int i = 0; i < TASKS; i++)
		gmp_prep_sha256(gmp_ring_sqe(ring), bench_buffers, work, digests[i]);
	bench_check(gmp_ring_submit(ring) == TASKS);
	bench_check(gmp_ring_reap(ring, cqes, TASKS, TASKS, GMP_FOREVER) == TASKS);
}

/* The least work that keeps a CPU for G_NS, in the fastest of several rounds. */
static long calibrate(void (*round)(void))
{
	for (work = 16;; work += work / 8) {
		int64_t best = INT64_MAX;

		for (int i = 0; i < 10; i++) {
			int64_t start = bench_now(), took;

			round();
			took = bench_now() - start;
			best = took < best ? took : best;
		}
		if (best >= (int64_t)G_NS * TASKS)
			return work;
	}
}

static void start(void *argv)
{
	char **arg = argv;
	void (*round)(void) = strcmp(arg[1], "ring") ? run_goroutines : run_kernel_gs;

	if (!arg[2]) {
		printf("%ld\n", calibrate(round));
		return;
	}
	work = strtol(arg[2], NULL, 10);
	bench_throughput(round, TASKS);
}

int main(int argc, char **argv)
{
	bench_check(argc >= 2);
	if (strcmp(argv[1], "ring"))
		return !!gmp_run(start, argv, NULL);
	bench_check(!gmp_ring_open(&ring, TASKS));
	start(argv);
	gmp_ring_close(ring);
}
