// SPDX-License-Identifier: MIT
/*
 * queued: how much of the machine's free memory goes for each G that waits in
 * the kernel. With an argument, the ring's own slots are counted too.
 */
#include <gmpuser/ring.h>

#include "bench.h"

static void queue(struct gmp_ring *ring)
{
	for (int i = 0; i < QUEUED_OPS; i++) {
		struct gmp_sqe *sqe = gmp_ring_sqe(ring);

		bench_check(sqe);
		gmp_prep_sleep(sqe, 3600000 * MS);
	}
	bench_check(gmp_ring_submit(ring) == QUEUED_OPS);
}

int main(int argc, char **argv)
{
	long before = bench_free_bytes();
	struct gmp_ring *ring;

	bench_check(!gmp_ring_open(&ring, QUEUED_OPS));
	if (argc == 1)
		before = bench_free_bytes();
	queue(ring);
	bench_report((double)(before - bench_free_bytes()) / QUEUED_OPS);
	gmp_ring_close(ring);
}
