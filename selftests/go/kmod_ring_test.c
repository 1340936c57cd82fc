// SPDX-License-Identifier: GPL-2.0
/* Goroutines that wait for kernel Gs. These need the module, whatever the backend. */
#include <gmpuser/ring.h>

#include "iotest.h"

static struct gmp_ring *open_ring(void)
{
	struct gmp_ring *ring = NULL;

	EXPECT_EQ(0, gmp_ring_open(&ring, 16));
	return ring;
}

/* Submits a G that completes when @fd is readable. */
static void submit_poll(struct gmp_ring *ring, int fd)
{
	gmp_prep_poll(gmp_ring_sqe(ring), fd, POLLIN);
	EXPECT_EQ(1, gmp_ring_submit(ring));
}

static void *reap_two(void *ring)
{
	struct gmp_cqe cqes[4];

	return (void *)(long)gmp_ring_reap(ring, cqes, ARRAY_SIZE(cqes), 2, GMP_FOREVER);
}

GO_TEST(reaping_parks_the_goroutine_until_it_has_its_minimum, .procs = 1)
{
	struct link first = pipe_link(), second = pipe_link();
	struct gmp_ring *ring = open_ring();
	struct gmp_task *reaper;

	submit_poll(ring, first.in);
	submit_poll(ring, second.in);
	reaper = spawn(reap_two, ring, NULL);
	await_state("descriptor", 1);
	put(first.out, 1);
	EXPECT_EQ(-ETIMEDOUT, gmp_join(reaper, NULL, t_now() + 20 * T_MSEC));
	await_state("descriptor", 1);
	put(second.out, 2);
	EXPECT_EQ(2, finish(reaper));
	EXPECT_EQ(-EDEADLK, (long)reap_two(ring));
	gmp_ring_close(ring);
}

GO_TEST(a_deadline_or_cancellation_loses_no_completion)
{
	struct gmp_scope *scope = gmp_scope_new();
	struct link first = pipe_link(), second = pipe_link();
	struct gmp_ring *ring = open_ring();
	struct gmp_task *reaper;
	struct gmp_cqe cqes[2];

	submit_poll(ring, first.in);
	submit_poll(ring, second.in);
	EXPECT_EQ(-ETIMEDOUT, gmp_ring_reap(ring, cqes, 2, 1, SOON()));
	reaper = spawn(reap_two, ring, ATTR(.scope = scope));
	await_state("descriptor", 1);
	gmp_scope_cancel(scope);
	EXPECT_EQ(-ECANCELED, finish(reaper));

	put(first.out, 1);
	EXPECT_TRUE(gmp_wait_fd(gmp_ring_fd(ring), POLLIN, t_deadline()) & POLLIN);
	EXPECT_EQ(1, gmp_ring_reap(ring, cqes, 2, 2, SOON()));
	put(second.out, 2);
	EXPECT_EQ(1, gmp_ring_reap(ring, cqes, 2, 2, GMP_FOREVER));
	EXPECT_EQ(POLLIN, cqes[0].res);
	gmp_ring_close(ring);
	gmp_scope_free(scope);
}

/* The second ring has the number of the first, which was closed with a plain close(). */
static void use_rings(void *unused)
{
	for (int rings = 0; rings < 2; rings++) {
		struct gmp_ring *ring = open_ring();

		for (uint64_t i = 0; i < 50; i++) {
			struct gmp_sqe *sqe = gmp_ring_sqe(ring);
			struct gmp_cqe cqe;

			gmp_prep_sleep(sqe, (int64_t)i * 4 * T_USEC);
			sqe->user_data = i;
			EXPECT_EQ(1, gmp_ring_submit(ring));
			EXPECT_EQ(1, gmp_ring_reap(ring, &cqe, 1, 1, t_deadline()));
			EXPECT_EQ(i, cqe.user_data);
		}
		gmp_ring_close(ring);
	}
}

GO_TEST(goroutines_with_a_ring_each_miss_no_completion, .procs = 2)
{
	go_many(4, use_rings, NULL);
}

TEST_HARNESS_MAIN
