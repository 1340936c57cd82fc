// SPDX-License-Identifier: GPL-2.0
/* Clients' waiting Gs raise the clock, through either hook. Everything runs on CPU 0. */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include <gmpuser/ring.h>

#include "rig.h"

/* Long enough that no G ends before its ring is closed. */
#define G_BYTES (256UL << 20)

/* Opens a ring with @n Gs in it, or returns NULL. */
static struct gmp_ring *pile_up(unsigned int n)
{
	void *zeroes = mmap(NULL, G_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	static uint8_t digest[32];
	struct gmp_ring *ring;

	if (zeroes == MAP_FAILED || t_pin(0) || gmp_ring_open(&ring, n))
		return NULL;
	for (unsigned int i = 0; i < n; i++)
		gmp_prep_sha256(gmp_ring_sqe(ring), zeroes, G_BYTES, digest);
	return gmp_ring_submit(ring) == (int)n ? ring : NULL;
}

FIXTURE(backlog)
{
	int fd;
};

FIXTURE_SETUP(backlog)
{
	self->fd = -1;
}

FIXTURE_TEARDOWN(backlog)
{
	EXPECT_EQ(0, rig_down(self->fd));
}

TEST_F(backlog, of_two_clients_is_combined)
{
	struct gmp_ring *rings[2];

	self->fd = rig_up(NULL, "gmpsched");
	/* Below the threshold even if a census sees them on two queues, as they move. */
	rings[0] = pile_up(30);
	ASSERT_NE(NULL, rings[0]);
	EXPECT_TRUE(rig_eventually(rig_info(self->fd, 0).backlog >= 29));
	EXPECT_NE(GMP_PSTATE_BACKLOG, rig_info(self->fd, 0).reason);
	rings[1] = pile_up(40);
	ASSERT_NE(NULL, rings[1]);
	EXPECT_TRUE(rig_eventually(rig_info(self->fd, 0).reason == GMP_PSTATE_BACKLOG));
	EXPECT_TRUE(rig_eventually(rig_clock(0) == rig_khz[0]));
	gmp_ring_close(rings[0]);
	gmp_ring_close(rings[1]);
	EXPECT_TRUE(rig_eventually(rig_clock(0) == rig_khz[LAST]));
}

TEST_F(backlog, walks_a_floor_up_until_the_parameter_forbids_it)
{
	struct gmp_pstate_info ladder;
	struct gmp_ring *ring;
	struct rig_log log;

	self->fd = rig_up("kind=setpolicy", NULL);
	ladder = rig_info(self->fd, 0);
	ring = pile_up(128);
	ASSERT_NE(NULL, ring);
	EXPECT_TRUE(rig_eventually(rig_clock(0) == rig_khz[0]));
	ASSERT_EQ(0, rig_set_module("pstate_floor", "0"));
	EXPECT_TRUE(rig_eventually(rig_clock(0) == rig_khz[LAST]));
	gmp_ring_close(ring);

	log = rig_log(&ladder);
	EXPECT_GE(log.steps, 2 * (ladder.nr_rungs - 1));
	EXPECT_EQ(0, log.jumps);
}

#define FLOOR_REACHES(khz) rig_eventually(rig_attr(0, "scaling_min_freq") == (khz))

TEST_F(backlog, floor_follows_a_client_that_stops_continues_and_dies)
{
	pid_t pid;

	self->fd = rig_up(NULL, "schedutil");
	ASSERT_EQ(0, rig_set_attr(0, "scaling_min_freq", rig_khz[6]));
	ASSERT_EQ(0, rig_set_attr(0, "scaling_max_freq", rig_khz[1]));
	pid = fork();
	ASSERT_GE(pid, 0);
	if (!pid)
		_exit(pile_up(128) ? pause() : 1);

	EXPECT_TRUE(FLOOR_REACHES(rig_khz[1]));
	kill(pid, SIGSTOP);
	EXPECT_TRUE(FLOOR_REACHES(rig_khz[6]));
	kill(pid, SIGCONT);
	EXPECT_TRUE(FLOOR_REACHES(rig_khz[1]));
	kill(pid, SIGKILL);
	ASSERT_EQ(pid, waitpid(pid, NULL, 0));
	EXPECT_TRUE(FLOOR_REACHES(rig_khz[6]));
	EXPECT_EQ(rig_khz[1], rig_attr(0, "scaling_max_freq"));
}

TEST_HARNESS_MAIN
