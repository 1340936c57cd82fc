// SPDX-License-Identifier: MIT
/* nop and read: keep a ring full, refilling whatever has completed. */
#include <gmpuser/ring.h>

#include "bench.h"

static struct gmp_ring *ring;
static int fd;

static void prepare(uint64_t slot, long n)
{
	struct gmp_sqe *sqe = gmp_ring_sqe(ring);

	bench_check(sqe);
	if (fd < 0)
		gmp_prep_nop(sqe);
	else
		gmp_prep_read(sqe, fd, bench_buffers[slot], READ_SIZE, bench_read_offset(n));
	sqe->user_data = slot;
}

static void run(void)
{
	struct gmp_cqe cqes[OFFLOAD_DEPTH];
	long started, done = 0;

	for (started = 0; started < OFFLOAD_DEPTH; started++)
		prepare(started, started);
	while (done < OFFLOAD_OPS) {
		int n;

		bench_check(gmp_ring_submit(ring) >= 0);
		n = gmp_ring_reap(ring, cqes, OFFLOAD_DEPTH, 1, GMP_FOREVER);
		bench_check(n > 0);
		for (int i = 0; i < n; i++, done++) {
			bench_check(cqes[i].res == (fd < 0 ? 0 : READ_SIZE));
			if (started < OFFLOAD_OPS)
				prepare(cqes[i].user_data, started++);
		}
	}
}

int main(int argc, char **argv)
{
	fd = bench_read_file(argc, argv);
	bench_check(!gmp_ring_open(&ring, OFFLOAD_DEPTH));
	bench_throughput(run, OFFLOAD_OPS);
	gmp_ring_close(ring);
}
