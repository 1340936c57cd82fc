// SPDX-License-Identifier: MIT
/*
 * nop and read on io_uring. IOSQE_ASYNC sends each operation to a worker thread,
 * unless $INLINE is set; $WORKERS bounds those threads.
 */
#include <liburing.h>
#include <stdlib.h>

#include "bench.h"

static struct io_uring ring;
static unsigned int sqe_flags;
static int fd;

static void prepare(uint64_t slot, long n)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	bench_check(sqe);
	if (fd < 0)
		io_uring_prep_nop(sqe);
	else
		io_uring_prep_read(sqe, fd, bench_buffers[slot], READ_SIZE, bench_read_offset(n));
	io_uring_sqe_set_flags(sqe, sqe_flags);
	io_uring_sqe_set_data64(sqe, slot);
}

static void run(void)
{
	struct io_uring_cqe *cqes[OFFLOAD_DEPTH];
	long started, done = 0;

	for (started = 0; started < OFFLOAD_DEPTH; started++)
		prepare(started, started);
	while (done < OFFLOAD_OPS) {
		int n;

		bench_check(io_uring_submit_and_wait(&ring, 1) >= 0);
		n = io_uring_peek_batch_cqe(&ring, cqes, OFFLOAD_DEPTH);
		for (int i = 0; i < n; i++, done++) {
			bench_check(cqes[i]->res == (fd < 0 ? 0 : READ_SIZE));
			if (started < OFFLOAD_OPS)
				prepare(cqes[i]->user_data, started++);
		}
		io_uring_cq_advance(&ring, n);
	}
}

int main(int argc, char **argv)
{
	const unsigned int flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
	const char *workers = getenv("WORKERS");

	fd = bench_read_file(argc, argv);
	sqe_flags = getenv("INLINE") ? 0 : IOSQE_ASYNC;
	bench_check(!io_uring_queue_init(OFFLOAD_DEPTH, &ring, flags));
	if (workers) {
		unsigned int limits[2] = { atoi(workers), atoi(workers) };

		bench_check(!io_uring_register_iowq_max_workers(&ring, limits));
	}
	bench_throughput(run, OFFLOAD_OPS);
}
