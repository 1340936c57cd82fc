// SPDX-License-Identifier: GPL-2.0
/* Who runs, and on which thread: fairness, wake-ups, and what a goroutine keeps when it moves. */
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "gotest.h"

static atomic_long ran;
static atomic_bool done;

static void yield_until(void *flag)
{
	while (!*(atomic_bool *)flag)
		gmp_yield();
}

#define YIELDERS 10

static void take_turns(void *turns)
{
	long *mine = (long *)turns + ran++;

	while (ran < YIELDERS)
		gmp_yield();
	while (!done) {
		done = ++*mine == 1000;
		gmp_yield();
	}
}

TEST(yielding_goroutines_take_turns)
{
	long turns[YIELDERS] = {};

	START(.procs = 1, .max_threads = 1);
	go_many(YIELDERS, take_turns, turns);
	STOP();
	for (int i = 0; i < YIELDERS; i++)
		EXPECT_GE(turns[i], 900);
}

static void bounce(void *chan)
{
	while (!gmp_chan_recv(chan, NULL))
		;
}

static void play_ping_pong(void *flag)
{
	struct gmp_chan *chan = gmp_chan_new(1, 0);

	gmp_go(bounce, chan);
	while (!*(atomic_bool *)flag)
		gmp_chan_send(chan, "");
	gmp_chan_close(chan);
}

static void respawn(void *flag)
{
	if (!*(atomic_bool *)flag)
		gmp_go(respawn, flag);
}

/* The newest of a nested batch runs first, and here there is always a newer one. */
static void respawn_nested(void *flag)
{
	if (!*(atomic_bool *)flag) {
		go_many(2, count, &ran);
		gmp_go(respawn_nested, flag);
	}
}

static void yield_locked(void *flag)
{
	gmp_lock_thread();
	yield_until(flag);
	gmp_unlock_thread();
}

/* A goroutine on the P's own queue, one on the global queue, and one on a timer. */
static void *wait_behind(void *hog)
{
	static atomic_bool stop;

	stop = false;
	gmp_go(hog, &stop);
	for (int i = 0; i < 3; i++) {
		gmp_yield();
		gmp_sleep(100 * T_USEC);
	}
	gmp_park(GMP_FOREVER);
	stop = true;
	return NULL;
}

TEST(no_way_of_keeping_busy_starves_the_others)
{
	void (*const hogs[])(void *) = { spin_until, yield_until,    yield_locked,
					 respawn,    respawn_nested, play_ping_pong };

	START(.procs = 1);
	for (size_t i = 0; i < ARRAY_SIZE(hogs); i++) {
		struct gmp_task *task = spawn(wait_behind, hogs[i], NULL);

		ASSERT_TRUE(t_eventually(count_in_state("park") == 1)) TH_LOG("hog %zu", i);
		gmp_ready(task);
		ASSERT_TRUE(t_eventually(!gmp_each(NULL, NULL))) TH_LOG("hog %zu", i);
		finish(task);
	}
	STOP();
}

static void *flag_when_readied(void *flag)
{
	while (!done) {
		gmp_park(GMP_FOREVER);
		set_flag(flag);
	}
	return NULL;
}

/* Straight after a run of quick switches is when the P most wants to keep that goroutine. */
GO_TEST(a_readied_goroutine_runs_while_its_waker_computes, .procs = 2)
{
	static atomic_bool flag;
	struct gmp_task *task = spawn(flag_when_readied, &flag, NULL);
	struct gmp_chan *chan = gmp_chan_new(1, 0);

	gmp_go(bounce, chan);
	for (int round = 0; round < 6; round++) {
		for (int i = 0; i < round % 2 * 5000; i++)
			gmp_chan_send(chan, "");
		flag = false;
		gmp_ready(task);
		spin_until(&flag);
	}
	done = true;
	gmp_ready(task);
	finish(task);
	gmp_chan_close(chan);
}

static void post(void *sem)
{
	sem_post(sem);
}

/* Each goroutine is the only one, and arrives as the Ms spin, give up, or park. */
static void submit_one_at_a_time(void)
{
	uint64_t rng = t_seed();
	sem_t sem;

	sem_init(&sem, 0, 0);
	for (int i = 0; i < 300; i++) {
		EXPECT_EQ(0, gmp_go(post, &sem));
		sem_wait(&sem);
		compute(t_rand_below(&rng, 60) * T_USEC);
	}
}

TEST(no_wake_up_is_lost_from_a_plain_thread)
{
	START(.procs = 2);
	submit_one_at_a_time();
	STOP();
}

GO_TEST(no_wake_up_is_lost_from_a_goroutine_that_blocks, .procs = 1)
{
	submit_one_at_a_time();
}

static void *echo(void *arg)
{
	return arg;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long under_mutex;
static atomic_long expected_under_mutex;

static void do_anything(uint64_t *rng)
{
	int64_t ns = t_rand_below(rng, 200) * T_USEC;

	switch (t_rand_below(rng, 8)) {
	case 0:
		gmp_yield();
		break;
	case 1:
		gmp_sleep(ns);
		break;
	case 2:
		t_sleep(ns);
		break;
	case 3:
		compute(t_rand_below(rng, 8) ? ns / 4 : 2 * T_MSEC);
		break;
	case 4:
		EXPECT_EQ(ns, finish(spawn(echo, (void *)ns, NULL)));
		break;
	case 5:
		gmp_lock_thread();
		do_anything(rng);
		gmp_unlock_thread();
		break;
	case 6:
		pthread_mutex_lock(&mutex);
		under_mutex++;
		sched_yield();
		pthread_mutex_unlock(&mutex);
		expected_under_mutex++;
		break;
	default:
		EXPECT_EQ(-ETIMEDOUT, gmp_park(gmp_now() + ns));
	}
}

static void do_many_things(void *unused)
{
	uint64_t rng = t_seed() + gmp_id(), id = gmp_id();

	for (int i = 0; i < 25; i++) {
		do_anything(&rng);
		EXPECT_EQ(id, gmp_id());
	}
	ran++;
}

TEST(a_random_mix_of_everything_finishes)
{
	for (unsigned int procs = 1; procs <= 3; procs += 2) {
		START(.procs = procs, .slice_ns = 500 * T_USEC);
		go_many(16, do_many_things, NULL);
		STOP();
	}
	EXPECT_EQ(2 * 16, ran);
	EXPECT_EQ(expected_under_mutex, under_mutex);
}

static void sum_tree(void *depth)
{
	if (depth)
		go_many(10, sum_tree, (char *)depth - 1);
	else
		ran++;
}

TEST(queues_that_spill_and_are_robbed_run_everything_once)
{
	START(.procs = 4);
	go_many(3, sum_tree, (void *)4);
	go_many(2000, count, &ran);
	STOP();
	EXPECT_EQ(32000, ran);
}

static atomic_int reserved_tid;

static void avoid_reserved_thread(void *unused)
{
	while (!done) {
		EXPECT_NE(reserved_tid, gettid());
		gmp_sleep(100 * T_USEC);
	}
}

GO_TEST(a_locked_goroutine_has_its_thread_to_itself, .procs = 2)
{
	gmp_unlock_thread(); /* too many do nothing */
	gmp_lock_thread();
	gmp_lock_thread();
	gmp_unlock_thread();
	reserved_tid = gettid();
	go_many(4, avoid_reserved_thread, NULL);
	for (int i = 0; i < 20; i++) {
		gmp_yield();
		gmp_sleep(100 * T_USEC);
		finish(spawn(echo, NULL, NULL));
		EXPECT_EQ(reserved_tid, gettid());
	}
	reserved_tid = 0;
	done = true;
	gmp_unlock_thread();
}

/* With one thread, the other goroutine can run only once this one has let go of it. */
GO_TEST(the_last_unlock_frees_the_thread, .max_threads = 1)
{
	gmp_lock_thread();
	gmp_lock_thread();
	gmp_unlock_thread();
	gmp_unlock_thread();
	EXPECT_EQ(1, finish(spawn(echo, (void *)1, NULL)));
}

static void *end_locked(void *unused)
{
	gmp_lock_thread();
	return (void *)(long)gettid();
}

/* It may have entered a namespace, or changed its priority, for itself alone. */
TEST(a_goroutine_that_ends_locked_takes_its_thread_along)
{
	START(.procs = 1, .max_threads = 1);
	for (int i = 0; i < 3; i++) {
		pid_t tid = (pid_t)finish(spawn(end_locked, NULL, NULL));

		ASSERT_TRUE(t_eventually(tgkill(getpid(), tid, 0)));
	}
	STOP();
}

static void keep_rounding_mode(void *unused)
{
	volatile long double long_three = 3, long_third;
	static const int modes[] = { FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO };
	volatile double three = 3, third;
	int mode = modes[ran++ % 4];

	EXPECT_EQ(FE_TONEAREST, fegetround());
	fesetround(mode);
	third = 1 / three;
	long_third = 1 / long_three;
	for (int i = 0; i < 10; i++) {
		errno = mode + i;
		if (i % 2)
			gmp_yield();
		else
			gmp_sleep(10 * T_USEC);
		EXPECT_EQ(mode + i, errno);
		EXPECT_EQ(mode, fegetround());
		EXPECT_TRUE(third == 1 / three && long_third == 1 / long_three);
	}
}

static void leave_rounding_mode_changed(void *unused)
{
	EXPECT_EQ(FE_TONEAREST, fegetround());
	fesetround(FE_UPWARD);
}

GO_TEST(each_goroutine_has_its_own_rounding_mode_and_errno, .procs = 3)
{
	fesetround(FE_DOWNWARD);
	go_many(20, leave_rounding_mode_changed, NULL);
	go_many(20, keep_rounding_mode, NULL);
}

static void expect_cpus(void *n)
{
	for (int i = 0; i < 5; i++) {
		EXPECT_EQ((long)n, t_nr_cpus());
		t_sleep(100 * T_USEC);
		gmp_yield();
	}
}

TEST(threads_are_pinned_only_on_request)
{
	long nr_cpus = t_nr_cpus();

	START();
	go_many(8, expect_cpus, (void *)nr_cpus);
	STOP();
	START(.flags = GMP_PIN_THREADS);
	go_many(8, expect_cpus, (void *)1);
	STOP();
	EXPECT_EQ(nr_cpus, t_nr_cpus());
}

TEST_HARNESS_MAIN
