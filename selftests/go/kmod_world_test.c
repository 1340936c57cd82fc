// SPDX-License-Identifier: GPL-2.0
/* Stopping the world. */
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/timerfd.h>

#include "gotest.h"

static atomic_long progress, interrupted;
static atomic_bool done;

static void hog(void *unused)
{
	while (!done)
		progress++;
}

static void yielder(void *unused)
{
	for (; !done; gmp_yield())
		progress++;
}

static void sleeper(void *unused)
{
	for (; !done; gmp_sleep(100 * T_USEC))
		progress++;
}

static void blocker(void *unused)
{
	for (; !done; progress++)
		interrupted += poll(NULL, 0, 1) || usleep(200);
}

static void locked(void *unused)
{
	gmp_lock_thread();
	sleeper(NULL);
	gmp_unlock_thread();
}

static void start_a_bit_of_everything(void)
{
	void (*const kinds[])(void *) = { hog, yielder, sleeper, blocker, locked };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		go_many(2, kinds[i], NULL);
}

static void expect_every_p_stopped(void)
{
	struct gmp_p_stats procs[3];

	EXPECT_EQ(0, gmp_read_stats(NULL, procs, ARRAY_SIZE(procs)));
	for (size_t i = 0; i < ARRAY_SIZE(procs); i++)
		EXPECT_STREQ("stopped", procs[i].status);
}

static void *stop_many_times(void *unused)
{
	for (int i = 0; i < 25; i++) {
		long seen;

		EXPECT_EQ(0, gmp_world_stop(t_deadline()));
		seen = progress;
		expect_every_p_stopped();
		gmp_yield();
		gmp_sleep(3 * T_MSEC); /* long enough for every sleeper to wake */
		EXPECT_EQ(seen, progress);
		EXPECT_EQ(0, gmp_world_start());
		while (progress == seen)
			gmp_sleep(T_MSEC);
	}
	return NULL;
}

TEST(misuse)
{
	EXPECT_EQ(-ESRCH, gmp_world_stop(GMP_FOREVER));
	START();
	EXPECT_EQ(-EPERM, gmp_world_start());
	EXPECT_EQ(0, gmp_world_stop(GMP_FOREVER));
	EXPECT_EQ(-EDEADLK, gmp_world_stop(GMP_FOREVER));
	EXPECT_EQ(-EINVAL, gmp_world_walk(NULL, NULL));
	EXPECT_EQ(0, gmp_go(count, &progress));
	t_sleep(10 * T_MSEC);
	EXPECT_EQ(0, progress);
	EXPECT_EQ(0, gmp_world_start());
	STOP();
	EXPECT_EQ(1, progress);
}

TEST(nothing_runs_and_no_call_is_interrupted)
{
	struct gmp_task *rivals[2];

	START(.procs = 3);
	start_a_bit_of_everything();
	for (int i = 0; i < 2; i++)
		rivals[i] = spawn(stop_many_times, NULL, NULL);
	stop_many_times(NULL);
	for (int i = 0; i < 2; i++)
		finish(rivals[i]);
	done = true;
	STOP();
	EXPECT_EQ(0, interrupted);
}

TEST(resizing_while_stopped_runs_nothing)
{
	long seen;

	START(.procs = 2);
	start_a_bit_of_everything();
	ASSERT_EQ(0, gmp_world_stop(t_deadline()));
	seen = progress;
	EXPECT_EQ(0, gmp_set_procs(1));
	EXPECT_EQ(0, gmp_set_procs(3));
	t_sleep(10 * T_MSEC);
	expect_every_p_stopped();
	EXPECT_EQ(seen, progress);
	done = true;
	EXPECT_EQ(0, gmp_world_start());
	STOP();
}

static void deaf_hog(void *unused)
{
	sigset_t all, old;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	hog(NULL);
	sigprocmask(SIG_SETMASK, &old, NULL);
}

/* Its mask is empty only while it sleeps. */
static void deaf_poller(void *unused)
{
	sigset_t all, old;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	for (progress++; !done;)
		ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 100 * T_MSEC }, &old);
	sigprocmask(SIG_SETMASK, &old, NULL);
}

TEST(a_sleeper_that_could_not_be_caught_on_waking_is_a_timeout)
{
	START(.procs = 2);
	ASSERT_EQ(0, gmp_go(deaf_poller, NULL));
	ASSERT_TRUE(t_eventually(progress > 0));
	EXPECT_EQ(-ETIMEDOUT, gmp_world_stop(t_now() + 20 * T_MSEC));
	done = true;
	STOP();
}

GO_TEST(the_stopper_can_wait_for_a_descriptor)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t expiries;

	EXPECT_EQ(0, gmp_world_stop(t_deadline()));
	EXPECT_EQ(0,
		  timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 20 * T_MSEC },
				  NULL));
	EXPECT_EQ(8, gmp_read(timer, &expiries, 8, GMP_FOREVER));
	EXPECT_EQ(0, gmp_world_start());
}

TEST(a_goroutine_that_cannot_be_stopped_is_a_timeout)
{
	atomic_long ran = 0;

	START(.procs = 2);
	ASSERT_EQ(0, gmp_go(deaf_hog, NULL));
	ASSERT_TRUE(t_eventually(progress > 0));
	EXPECT_EQ(-ETIMEDOUT, gmp_world_stop(t_now() + 20 * T_MSEC));
	ASSERT_EQ(0, gmp_go(count, &ran));
	EXPECT_TRUE(t_eventually(ran == 1));
	done = true;
	STOP();
}

/* Each goroutine holds MAGIC plus its id, and nothing else has a copy. */
#define MAGIC	    0x5eed5eed00000000UL
#define keep(value) ({ asm volatile("" : "+r"(value)); })

static int pipe_fds[2];
static struct gmp_wg release;
static uint64_t found[16]; /* ids, which need not be consecutive */
static size_t nr_found;

static void hold(void *how)
{
	uint64_t mine = MAGIC + gmp_id();
	char byte;

	keep(mine);
	progress++;
	if (how == hog)
		spin_until(&done);
	else if (how == blocker)
		interrupted += read(pipe_fds[0], &byte, 1) != 1;
	else
		gmp_wg_wait(&release);
	keep(mine);
}

static void note_found(uint64_t id)
{
	for (size_t i = 0; i < nr_found; i++)
		if (found[i] == id)
			return;
	if (nr_found < ARRAY_SIZE(found))
		found[nr_found++] = id;
}

static void scan(uint64_t id, const void *start, size_t size, void *unused)
{
	for (const uint64_t *word = start; size >= sizeof(*word); size -= sizeof(*word))
		if (*word++ == MAGIC + id)
			note_found(id);
}

GO_TEST(a_walk_finds_what_each_goroutine_holds, .procs = 2)
{
	uint64_t mine = MAGIC + gmp_id();

	keep(mine);
	EXPECT_EQ(0, pipe(pipe_fds));
	gmp_wg_add(&release, 1);
	go_many(3, hold, hog);
	go_many(2, hold, blocker);
	go_many(2, hold, sleeper);
	while (progress < 7 || count_in_state("wait group") < 2)
		gmp_sleep(T_MSEC);

	EXPECT_EQ(0, gmp_world_stop(t_deadline()));
	EXPECT_EQ(1, write(pipe_fds[1], "x", 1)); /* one wakes as we walk */
	EXPECT_EQ(0, gmp_go(count, &progress));
	EXPECT_EQ(9, gmp_world_walk(scan, NULL));
	EXPECT_EQ(0, gmp_world_start());
	EXPECT_EQ(8, nr_found);

	keep(mine);
	done = true;
	gmp_wg_done(&release);
	EXPECT_EQ(1, write(pipe_fds[1], "x", 1));
}

TEST_HARNESS_MAIN
