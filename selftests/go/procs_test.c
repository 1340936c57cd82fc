// SPDX-License-Identifier: GPL-2.0
/* Changing the number of Ps under running goroutines. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "gotest.h"

static atomic_long ran;
static atomic_bool done;

static int count_live_ps(void)
{
	struct gmp_p_stats procs[8];
	int live = 0;

	EXPECT_EQ(0, gmp_read_stats(NULL, procs, 8));
	for (int i = 0; i < 8; i++)
		live += strcmp(procs[i].status, "dead") != 0;
	return live;
}

TEST(limits)
{
	EXPECT_EQ(-ESRCH, gmp_set_procs(1));
	EXPECT_EQ(-ESRCH, gmp_get_procs());
	START(.procs = 3);
	EXPECT_EQ(3, gmp_get_procs());
	EXPECT_EQ(-ERANGE, gmp_set_procs(100000));
	EXPECT_EQ(3, gmp_get_procs());
	EXPECT_EQ(0, gmp_set_procs(8));
	EXPECT_EQ(8, count_live_ps());
	EXPECT_EQ(0, gmp_set_procs(1));
	EXPECT_TRUE(t_eventually(count_live_ps() == 1));
	STOP();
}

GO_TEST(a_pinned_goroutine_can_restore_the_default, .flags = GMP_PIN_THREADS)
{
	int procs = gmp_get_procs();

	EXPECT_EQ(0, gmp_set_procs(0));
	EXPECT_EQ(procs, gmp_get_procs());
}

/* With the longest slice, these meet in time only if each has a P. */
static void meet(void *n)
{
	ran++;
	while (atomic_load_explicit(&ran, memory_order_relaxed) < (long)n) /* see spin_until() */
		;
}

TEST(new_procs_take_up_waiting_work)
{
	struct gmp_p_stats procs[4];

	START(.procs = 1, .slice_ns = LONG_SLICE);
	go_many(4, meet, (void *)4);
	EXPECT_EQ(0, gmp_set_procs(4));
	ASSERT_TRUE(t_eventually(gmp_each(NULL, NULL) == 0));
	ASSERT_EQ(0, gmp_read_stats(NULL, procs, 4));
	EXPECT_GT(procs[1].busy_ns + procs[2].busy_ns + procs[3].busy_ns, 0);
	STOP();
}

static void keep_busy(void *unused)
{
	while (!done)
		gmp_yield();
}

static void sleep_then_read(void *fds)
{
	char byte;

	EXPECT_EQ(0, gmp_sleep(100 * T_MSEC));
	EXPECT_EQ(1, gmp_read(*(int *)fds, &byte, 1, GMP_FOREVER));
	ran++;
}

/* The one P that is left never runs dry, so it never steals. */
TEST(a_busy_p_adopts_the_goroutines_timers_and_sockets_of_dead_ones)
{
	int fds[16][2];

	START(.procs = 4);
	go_many(16, keep_busy, NULL);
	for (int i = 0; i < 16; i++) {
		ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, fds[i]));
		ASSERT_EQ(0, gmp_go(sleep_then_read, fds[i]));
	}
	ASSERT_EQ(0, gmp_set_procs(1));
	ASSERT_TRUE(t_eventually(count_in_state("descriptor") == 16));
	ASSERT_EQ(0, gmp_set_procs(4));
	ASSERT_EQ(0, gmp_set_procs(1));
	for (int i = 0; i < 16; i++)
		ASSERT_EQ(1, write(fds[i][1], "x", 1));
	EXPECT_TRUE(t_eventually(ran == 16));
	done = true;
	STOP();
}

static void mixed_work(void *seed)
{
	uint64_t state = (uintptr_t)seed;

	for (int i = 0; i < 20; i++) {
		switch (t_rand_below(&state, 4)) {
		case 0:
			gmp_sleep(50 * T_USEC);
			break;
		case 1:
			t_sleep(50 * T_USEC);
			break;
		case 2:
			gmp_yield();
			break;
		default:
			compute(20 * T_USEC);
		}
		EXPECT_EQ(0, gmp_go(count, &ran));
	}
}

TEST(nothing_is_lost_however_often_it_changes)
{
	uint64_t state = t_seed();

	START(.procs = 2);
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(0, gmp_go(mixed_work, (void *)t_rand(&state)));
		ASSERT_EQ(0, gmp_set_procs(1 + t_rand_below(&state, 6)));
		t_sleep(200 * T_USEC);
	}
	STOP();
	EXPECT_EQ(100 * 20, ran);
}

TEST(the_default_is_the_affinity_mask)
{
	ASSERT_EQ(0, t_pin(sched_getcpu()));
	START(.procs = 5);
	EXPECT_EQ(5, gmp_get_procs());
	EXPECT_EQ(0, gmp_set_procs(0));
	EXPECT_EQ(1, gmp_get_procs());
	STOP();
}

TEST_HARNESS_MAIN
