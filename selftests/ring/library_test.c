// SPDX-License-Identifier: GPL-2.0
/* What the library's calls on the device leave alone in the program. */
#include <kselftest_harness.h>

#include <gmpuser/pstate.h>

#include "helpers.h"

TEST(calls_that_fail_leave_errno_alone)
{
	struct gmp_ring *ring = ring_new(1), *none;
	int got[5], left;
	struct gmp_pstate_info info;
	struct gmp_cqe cqe;

	errno = EDOM;
	got[0] = gmp_ring_open(&none, UINT32_MAX);
	got[1] = gmp_ring_submit_direct(ring, NULL, 1);
	got[2] = gmp_ring_reap(ring, &cqe, 1, 1, t_now() + T_MSEC);
	got[3] = gmp_pstate_read(-1, 0, &info);
	got[4] = gmp_pstate_release(-1, 0);
	gmp_ring_close(ring);
	left = errno;

	EXPECT_EQ(EDOM, left);
	EXPECT_EQ(-EINVAL, got[0]);
	EXPECT_EQ(-EFAULT, got[1]);
	EXPECT_EQ(-ETIMEDOUT, got[2]);
	EXPECT_EQ(-EBADF, got[3]);
	EXPECT_EQ(-EBADF, got[4]);
}

/* A daemon closes its standard descriptors, and later puts /dev/null there. */
TEST(descriptors_stay_clear_of_the_standard_ones)
{
	struct gmp_ring *ring;

	close(STDIN_FILENO);
	ring = ring_new(1);
	EXPECT_GT(gmp_ring_fd(ring), STDERR_FILENO);
	EXPECT_GT(gmp_pstate_open(), STDERR_FILENO);
	ASSERT_EQ(STDIN_FILENO, dup2(open("/dev/null", O_RDONLY), STDIN_FILENO));
	EXPECT_EQ(0, RUN(ring, nop));
}

TEST_HARNESS_MAIN
