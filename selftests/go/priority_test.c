// SPDX-License-Identifier: GPL-2.0
/* Priorities of goroutines. */
#include <stdatomic.h>

#include "gotest.h"

#define HIGH ATTR(.priority = GMP_PRIORITY_HIGH)
#define LOW  ATTR(.priority = GMP_PRIORITY_LOW)

static char order[16];
static atomic_long ran;
static atomic_bool done;

static void *note(void *letter)
{
	order[ran++] = *(char *)letter;
	return NULL;
}

/* With a second thread, a page fault here would hand off the P and start them early. */
GO_TEST(higher_runs_first, .procs = 1, .max_threads = 1, .slice_ns = LONG_SLICE)
{
	struct gmp_task *tasks[4];

	tasks[0] = spawn(note, "l", LOW);
	tasks[1] = spawn(note, "n", NULL);
	tasks[2] = spawn(note, "h", HIGH);
	tasks[3] = spawn(note, "H", HIGH);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		finish(tasks[i]);
	EXPECT_STREQ("hHnl", order);
}

static void *own_priority(void *unused)
{
	return (void *)(long)gmp_get_priority();
}

static void send_priority(void *chan)
{
	gmp_chan_send(chan, &(long){ gmp_get_priority() });
}

GO_TEST(children_inherit_it)
{
	struct gmp_chan *chan = gmp_chan_new(sizeof(long), 0);
	long priority = -1;

	EXPECT_EQ(GMP_PRIORITY_NORMAL, gmp_get_priority());
	EXPECT_EQ(0, gmp_set_priority(GMP_PRIORITY_LOW));
	EXPECT_EQ(GMP_PRIORITY_LOW, finish(spawn(own_priority, NULL, NULL)));
	EXPECT_EQ(GMP_PRIORITY_HIGH, finish(spawn(own_priority, NULL, HIGH)));
	EXPECT_EQ(GMP_PRIORITY_NORMAL,
		  finish(spawn(own_priority, NULL, ATTR(.flags = GMP_WITH_PRIORITY))));
	EXPECT_EQ(0, gmp_go(send_priority, chan));
	EXPECT_EQ(0, gmp_chan_recv(chan, &priority));
	EXPECT_EQ(GMP_PRIORITY_LOW, priority);
	gmp_chan_free(chan);

	EXPECT_EQ(-EINVAL, gmp_set_priority(GMP_NR_PRIORITIES));
	EXPECT_EQ(-EINVAL,
		  gmp_spawn(NULL, own_priority, NULL, ATTR(.priority = GMP_NR_PRIORITIES)));
}

TEST(a_plain_thread_has_none)
{
	EXPECT_EQ(-EPERM, gmp_set_priority(GMP_PRIORITY_HIGH));
}

static void *yield_until_done(void *unused)
{
	while (!done)
		gmp_yield();
	return NULL;
}

static void *hog_until_done(void *unused)
{
	spin_until(&done);
	return NULL;
}

/* The P changes hands at each block, long before any thread has had a slice. */
static void *block_until_done(void *unused)
{
	for (; !done; gmp_yield()) {
		compute(200 * T_USEC);
		t_sleep(50 * T_USEC);
	}
	return NULL;
}

static void *take_turns(void *unused)
{
	for (int i = 0; i < 5; i++) {
		compute(T_MSEC);
		gmp_yield();
	}
	ran++;
	return NULL;
}

TEST(none_starves)
{
	void *(*const loads[])(void *) = { yield_until_done, hog_until_done, block_until_done };

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		ran = 0;
		done = false;
		START(.procs = 1);
		for (int n = 0; n < 8; n++)
			ASSERT_EQ(0, gmp_spawn(NULL, loads[i], NULL, HIGH));
		ASSERT_EQ(0, gmp_spawn(NULL, take_turns, NULL, LOW));
		ASSERT_EQ(0, gmp_spawn(NULL, take_turns, NULL, NULL));
		EXPECT_TRUE(t_eventually(ran == 2));
		done = true;
		STOP();
	}
}

enum {
	NR_LOW = 20
};

/* Turns count once the reader has been woken, however long its event took to be seen. */
static void *count_turns(void *unused)
{
	for (; !done; gmp_yield())
		ran += !count_in_state("descriptor");
	return NULL;
}

static atomic_long ran_when_read;

static void *read_a_byte(void *fd)
{
	char byte;

	EXPECT_EQ(1, gmp_read(*(int *)fd, &byte, 1, GMP_FOREVER));
	ran_when_read = ran;
	done = true;
	return NULL;
}

/* Holds the only thread, so the others are all queued before the reader is woken. */
static void *write_a_byte(void *fd)
{
	EXPECT_EQ(1, write(*(int *)fd, "x", 1));
	for (int i = 0; i < NR_LOW; i++)
		gmp_spawn(NULL, count_turns, NULL, NULL);
	return NULL;
}

TEST(io_lifts_a_low_goroutine_past_the_others)
{
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	START(.procs = 1, .max_threads = 1, .slice_ns = LONG_SLICE);
	ASSERT_EQ(0, gmp_spawn(NULL, read_a_byte, &fds[0], LOW));
	ASSERT_TRUE(t_eventually(count_in_state("descriptor") == 1));
	ASSERT_EQ(0, gmp_spawn(NULL, write_a_byte, &fds[1], LOW));
	STOP();
	EXPECT_LE(ran_when_read, 1); /* the end of a slice may give one its turn */
}

#define EARLY 16

static int early[2], late[2];
static long nr_served, late_place;

static void serve_early(void *unused)
{
	EXPECT_EQ(POLLIN, gmp_wait_fd(early[0], POLLIN, GMP_FOREVER));
	count(&nr_served);
	EXPECT_EQ(1, write(late[1], "", 1));
	compute(T_MSEC);
}

static void serve_late(void *unused)
{
	EXPECT_EQ(POLLIN, gmp_wait_fd(late[0], POLLIN, GMP_FOREVER));
	late_place = __atomic_load_n(&nr_served, __ATOMIC_SEQ_CST);
}

/* Not all of them: one may lose its P, or its turn at the end of a slice. */
TEST(a_later_request_waits_for_those_that_came_before)
{
	ASSERT_EQ(0, pipe(early) ?: pipe(late));
	START(.procs = 1, .slice_ns = LONG_SLICE);
	go_many(EARLY, serve_early, NULL);
	go_many(1, serve_late, NULL);
	ASSERT_TRUE(t_eventually(count_in_state("descriptor") == EARLY + 1));
	ASSERT_EQ(1, write(early[1], "", 1));
	STOP();
	EXPECT_GT(late_place, EARLY / 2);
}

TEST_HARNESS_MAIN
