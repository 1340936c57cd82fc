// SPDX-License-Identifier: GPL-2.0
/* Starting and stopping the runtime inside a program that keeps its own threads. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "gotest.h"

static atomic_long ran;
static atomic_bool done;

static void *nothing(void *arg)
{
	return arg;
}

static void hand_down(void *generations)
{
	gmp_sleep(T_MSEC);
	ran++;
	for (int i = 0; generations && i < 2; i++)
		gmp_go(hand_down, (char *)generations - 1);
}

TEST(run_returns_when_every_descendant_has_ended)
{
	errno = ENOTTY;
	ASSERT_EQ(0, gmp_run(hand_down, (void *)5, NULL));
	EXPECT_EQ(ENOTTY, errno);
	EXPECT_EQ(63, ran);
}

TEST(calls_without_a_runtime)
{
	static const struct gmp_key key;
	struct gmp_task *task;
	int64_t began = gmp_now();

	errno = ENOTTY;
	EXPECT_EQ(-ESRCH, gmp_go(count, &ran));
	EXPECT_EQ(-ESRCH, gmp_spawn(&task, nothing, NULL, NULL));
	EXPECT_EQ(NULL, task);
	EXPECT_EQ(-ESRCH, gmp_stop(GMP_FOREVER, NULL));
	EXPECT_EQ(-ESRCH, gmp_each(NULL, NULL));
	EXPECT_EQ(-EPERM, gmp_park(GMP_FOREVER));
	EXPECT_EQ(-EPERM, gmp_set_name("main"));
	EXPECT_EQ(-EPERM, gmp_local_set(&key, &task));
	EXPECT_EQ(NULL, gmp_local_get(&key));
	EXPECT_EQ(NULL, gmp_self());
	EXPECT_EQ(0, gmp_id());
	EXPECT_STREQ("", gmp_name());
	EXPECT_EQ(0, gmp_cancelled());
	gmp_lock_thread();
	gmp_yield();
	gmp_unlock_thread();
	EXPECT_EQ(0, gmp_sleep(2 * T_MSEC));
	EXPECT_GE(t_now() - began, 2 * T_MSEC);
	EXPECT_EQ(ENOTTY, errno);
}

GO_TEST(a_goroutine_can_neither_start_nor_stop_the_runtime)
{
	EXPECT_EQ(-EBUSY, gmp_run(count, &ran, NULL));
	EXPECT_EQ(-EBUSY, gmp_start(NULL));
	EXPECT_EQ(-EDEADLK, gmp_stop(GMP_FOREVER, NULL));
	EXPECT_EQ(-EINVAL, gmp_go(NULL, NULL));
	EXPECT_EQ(7, finish(spawn(nothing, (void *)7, NULL)));
	EXPECT_EQ(0, ran);
}

TEST(bad_options_are_refused)
{
	static const struct gmp_opts bad[] = {
		{ .procs = 1025 },
		{ .max_threads = 100001 },
		{ .stack_size = 1024 * MIB + 1 },
		{ .stack_size = SIZE_MAX },
		{ .slice_ns = -1 },
		{ .slice_ns = 500 * T_USEC - 1 },
		{ .slice_ns = T_SEC + 1 },
		{ .flags = 1ULL << 63 },
		{ .reserved[1] = 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		int err = gmp_run(count, &ran, &bad[i]);

		EXPECT_EQ(-EINVAL, err) TH_LOG("row %zu", i);
	}
	EXPECT_EQ(-EINVAL, gmp_run(NULL, NULL, NULL));
	EXPECT_EQ(0, ran);
	EXPECT_EQ(0, gmp_run(count, &ran,
			     OPTS(.procs = 1024, .max_threads = 100000, .stack_size = 1024 * MIB)));
	EXPECT_EQ(1, ran);
}

static void check_id_grows(void *last)
{
	EXPECT_GT(gmp_id(), *(uint64_t *)last);
	*(uint64_t *)last = gmp_id();
	gmp_sleep(100 * T_USEC);
}

TEST(stopping_leaves_nothing_behind)
{
	int descriptors = count_descriptors();
	struct sigaction action;
	uint64_t last_id = 0;

	for (unsigned int i = 0; i < 5; i++) {
		START(.procs = 1 + i % 3, .stack_size = 32 * KIB << i % 4);
		if (i % 4)
			ASSERT_EQ(0, gmp_go(check_id_grows, &last_id));
		STOP();
		EXPECT_EQ(descriptors, count_descriptors());
	}
	EXPECT_TRUE(t_eventually(t_count_threads(0) == 1));
	sigaction(SIGURG, NULL, &action);
	EXPECT_EQ(SIG_DFL, action.sa_handler);
	sigaction(SIGSEGV, NULL, &action);
	EXPECT_EQ(SIG_DFL, action.sa_handler);
}

static void slow_destructor(void *counter)
{
	t_sleep(20 * T_MSEC);
	count(counter);
}

static void set_thread_value(void *key)
{
	pthread_setspecific(*(pthread_key_t *)key, &ran);
}

/* Or they would race with the exit handlers of the libraries that they belong to. */
TEST(thread_local_destructors_have_run_when_stop_returns)
{
	pthread_key_t key;

	ASSERT_EQ(0, pthread_key_create(&key, slow_destructor));
	ASSERT_EQ(0, gmp_run(set_thread_value, &key, NULL));
	EXPECT_EQ(1, ran);
}

static atomic_long accepted;

static void *submit_until_done(void *seed)
{
	uint64_t rng = t_seed() + (uintptr_t)seed;

	while (!done) {
		int err = gmp_go(count, &ran);

		if (err)
			EXPECT_EQ(-ESRCH, err);
		accepted += !err;
		t_sleep(t_rand_below(&rng, 300) * T_USEC);
		while (ran < accepted)
			sched_yield();
	}
	return NULL;
}

TEST(a_goroutine_accepted_during_stop_still_runs)
{
	pthread_t threads[2];

	START();
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, submit_until_done, (void *)i));
	for (int i = 0; i < 10; i++) {
		long before = accepted;

		while (accepted == before)
			sched_yield();
		STOP();
		before = accepted;
		EXPECT_GE(ran, before);
		START();
	}
	done = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	STOP();
	EXPECT_EQ(accepted, ran);
}

static void *stuck_in_library(void *sem)
{
	ran++;
	sem_wait(sem);
	return NULL;
}

static void *stuck_computing(void *flag)
{
	ran++;
	spin_until(flag);
	return NULL;
}

static void *stuck_parked(void *lock_thread)
{
	if (lock_thread)
		gmp_lock_thread();
	gmp_park(GMP_FOREVER);
	gmp_unlock_thread();
	return NULL;
}

TEST(stop_keeps_its_deadline_and_names_the_stragglers)
{
	struct gmp_task *parked, *locked;
	int64_t deadline;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	sem_t sem;

	sem_init(&sem, 0, 0);
	START();
	ASSERT_EQ(0, gmp_spawn(NULL, stuck_in_library, &sem, ATTR(.name = "in a library")));
	ASSERT_EQ(0, gmp_spawn(NULL, stuck_computing, &done, ATTR(.name = "\033[2J\"\n\xc2\x9b")));
	parked = spawn(stuck_parked, NULL, ATTR(.name = "parked"));
	locked = spawn(stuck_parked, &sem, ATTR(.name = "locked"));
	ASSERT_TRUE(t_eventually(ran == 2 && count_in_state("park") == 2));

	deadline = t_now() + 10 * T_MSEC;
	EXPECT_EQ(-ETIMEDOUT, gmp_stop(deadline, out));
	EXPECT_GE(t_now(), deadline);
	EXPECT_HAS(text, "\"in a library\" [running]");
	EXPECT_HAS(text, "\"\\x1b[2J\\x22\\x0a\\xc2\\x9b\" [running]");
	EXPECT_HAS(text, "\"parked\" [park]");
	EXPECT_HAS(text, "\"locked\" [park]");
	EXPECT_EQ(-ETIMEDOUT, gmp_stop(0, NULL));
	EXPECT_EQ(-ETIMEDOUT, gmp_stop(INT64_MIN, NULL));

	/* It is still running. */
	ASSERT_EQ(0, gmp_go(set_flag, &done));
	sem_post(&sem);
	gmp_ready(parked);
	gmp_ready(locked);
	STOP();
	finish(parked);
	finish(locked);
}

static void *stop_once_let_in(void *unused)
{
	int err;

	while ((err = gmp_stop(GMP_FOREVER, NULL)) == -EBUSY)
		;
	return (void *)(long)err;
}

TEST(one_thread_stops_at_a_time)
{
	struct gmp_task *parked;
	pthread_t thread;
	void *err;

	START();
	parked = spawn(stuck_parked, NULL, NULL);
	ASSERT_EQ(0, pthread_create(&thread, NULL, stop_once_let_in, NULL));
	EXPECT_TRUE(t_eventually(gmp_stop(0, NULL) == -EBUSY));
	gmp_ready(parked);
	finish(parked);
	pthread_join(thread, &err);
	EXPECT_EQ(NULL, err);
}

static void stop_while_visiting(const struct gmp_info *info, void *parked)
{
	gmp_ready(parked);
	finish(parked);
	EXPECT_EQ(-ETIMEDOUT, gmp_stop(t_now() + 10 * T_MSEC, NULL));
	ran++;
}

TEST(stop_does_not_pull_the_runtime_from_under_each)
{
	START();
	EXPECT_EQ(1, gmp_each(stop_while_visiting, spawn(stuck_parked, NULL, NULL)));
	EXPECT_EQ(1, ran);
	STOP();
}

TEST_HARNESS_MAIN
