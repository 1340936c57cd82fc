// SPDX-License-Identifier: MIT
/* queued: the memory that each waiting timeout takes, apart from the ring. */
#include <liburing.h>

#include "bench.h"

int main(void)
{
	struct __kernel_timespec hour = { .tv_sec = 3600 };
	struct io_uring ring;
	long before;

	bench_check(!io_uring_queue_init(QUEUED_OPS, &ring, 0));
	before = bench_free_bytes();
	for (int i = 0; i < QUEUED_OPS; i++)
		io_uring_prep_timeout(io_uring_get_sqe(&ring), &hour, 0, 0);
	bench_check(io_uring_submit(&ring) == QUEUED_OPS);
	bench_report((double)(before - bench_free_bytes()) / QUEUED_OPS);
}
