// SPDX-License-Identifier: GPL-2.0
/* Mutexes and read-write locks. */
#include "calls.h"

static struct gmp_mutex mu;
static struct gmp_rwlock rw;

static int do_lock(struct call *call)
{
	return gmp_mutex_lock_until(&mu, call->deadline);
}

static int do_rdlock(struct call *call)
{
	return gmp_rwlock_rdlock_until(&rw, call->deadline);
}

static int do_wrlock(struct call *call)
{
	return gmp_rwlock_wrlock_until(&rw, call->deadline);
}

TEST(tries_and_misuse)
{
	EXPECT_EQ(gmp_mutex_unlock(&mu), -EPERM);
	EXPECT_EQ(gmp_mutex_trylock(&mu), 0);
	EXPECT_EQ(gmp_mutex_trylock(&mu), -EBUSY);
	EXPECT_EQ(gmp_mutex_lock_until(&mu, GMP_NOWAIT), -ETIMEDOUT);
	EXPECT_EQ(gmp_mutex_unlock(&mu), 0);
	EXPECT_EQ(gmp_mutex_unlock(&mu), -EPERM);
	EXPECT_EQ(gmp_mutex_lock(NULL), -EINVAL);

	EXPECT_EQ(gmp_rwlock_unlock(&rw), -EPERM);
	EXPECT_EQ(gmp_rwlock_tryrdlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_rdlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_trywrlock(&rw), -EBUSY);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_trywrlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_tryrdlock(&rw), -EBUSY);
	EXPECT_EQ(gmp_rwlock_trywrlock(&rw), -EBUSY);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), -EPERM);
	EXPECT_EQ(gmp_rwlock_wrlock(NULL), -EINVAL);
}

TEST_F(waiter, mutex_goes_to_waiters_in_order_past_one_that_gave_up)
{
	struct call first = { .fn = do_lock }, second = first, brief = first;

	ASSERT_EQ(gmp_mutex_lock(&mu), 0);
	brief.deadline = t_now() + 2 * T_MSEC;
	EXPECT_EQ(call_run(&brief, variant->who), -ETIMEDOUT);
	EXPECT_GE(t_now(), brief.deadline);
	call_block(&first, variant->who);
	call_block(&second, variant->who);
	EXPECT_EQ(gmp_mutex_unlock(&mu), 0);
	EXPECT_EQ(call_finish(&first), 0);
	EXPECT_FALSE(atomic_load(&second.returned));
	EXPECT_EQ(gmp_mutex_unlock(&mu), 0);
	EXPECT_EQ(call_finish(&second), 0);
	EXPECT_EQ(gmp_mutex_unlock(&mu), 0);
	EXPECT_EQ(gmp_mutex_unlock(&mu), -EPERM);
}

/* Lets go of the mutex only for an instant, until the victim has had it. */
static int hog(struct call *call)
{
	struct call *victim = call->object;
	int err;

	do {
		gmp_sleep(200 * T_USEC);
		must(!gmp_mutex_unlock(&mu));
		err = gmp_mutex_trylock(&mu);
	} while (!err && !victim->returned);
	return err;
}

TEST(mutex_starves_nobody)
{
	/* With one P the victim never runs while the mutex is free. */
	const struct gmp_opts opts = { .procs = 1 };
	struct call victim = { .fn = do_lock }, greedy = { hog, .object = &victim };

	ASSERT_EQ(gmp_start(&opts), 0);
	ASSERT_EQ(gmp_mutex_lock(&mu), 0);
	call_block(&victim, GOROUTINE);
	EXPECT_EQ(call_run(&greedy, GOROUTINE), -EBUSY);
	EXPECT_EQ(call_finish(&victim), 0);
	EXPECT_EQ(gmp_stop(t_deadline(), stderr), 0);
}

static long guarded;

static void add_one_slowly(uint64_t *seed)
{
	long was = guarded;

	dawdle(seed);
	guarded = was + 1;
}

static int count_under_mutex(struct call *call)
{
	uint64_t seed = t_seed() + call->value;
	int n = 0;

	for (int i = 0; i < rounds(400); i++) {
		if (gmp_mutex_lock_until(&mu, racy_deadline(&seed)))
			continue;
		add_one_slowly(&seed);
		must(!gmp_mutex_unlock(&mu));
		n++;
	}
	return n;
}

TEST_F(running, mutex_excludes_under_racing_deadlines)
{
	long n = crowd_run(12, count_under_mutex, NULL);

	EXPECT_EQ(guarded, n);
	EXPECT_EQ(gmp_mutex_trylock(&mu), 0);
}

TEST_F(waiter, readers_and_writers_take_turns)
{
	struct call w1 = { .fn = do_wrlock }, w2 = w1, r1 = { .fn = do_rdlock }, r2 = r1;

	ASSERT_EQ(gmp_rwlock_rdlock(&rw), 0);
	call_block(&w1, variant->who);
	EXPECT_EQ(gmp_rwlock_tryrdlock(&rw), -EBUSY);
	call_block(&r1, variant->who);
	call_block(&w2, variant->who);
	call_block(&r2, variant->who);

	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(call_finish(&w1), 0);
	EXPECT_FALSE(r1.returned || r2.returned || w2.returned);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(call_finish(&r1), 0);
	EXPECT_EQ(call_finish(&r2), 0);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_FALSE(atomic_load(&w2.returned));
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(call_finish(&w2), 0);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), -EPERM);
}

TEST_F(waiter, writer_that_gives_up_lets_in_the_readers_behind_it)
{
	struct call writer = { do_wrlock, .deadline = t_now() + 50 * T_MSEC };
	struct call reader = { .fn = do_rdlock };

	ASSERT_EQ(gmp_rwlock_rdlock(&rw), 0);
	call_start(&writer, variant->who);
	ASSERT_TRUE(t_eventually(writer.returned || call_is_waiting(&writer)));
	EXPECT_EQ(call_run(&reader, variant->who), 0);
	EXPECT_GE(t_now(), writer.deadline);
	EXPECT_EQ(call_finish(&writer), -ETIMEDOUT);
	EXPECT_EQ(gmp_rwlock_tryrdlock(&rw), 0);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(gmp_rwlock_unlock(&rw), 0);
	EXPECT_EQ(gmp_rwlock_unlock(&rw), -EPERM);
}

static int read_or_write(struct call *call)
{
	static atomic_int readers, writers;
	uint64_t seed = t_seed() + call->value;
	int n = 0;

	for (int i = 0; i < rounds(300); i++) {
		bool write = !t_rand_below(&seed, 3);
		int64_t deadline = racy_deadline(&seed);

		if ((write ? gmp_rwlock_wrlock_until : gmp_rwlock_rdlock_until)(&rw, deadline))
			continue;
		if (write) {
			must(!writers++ && !readers);
			add_one_slowly(&seed);
			writers--;
			n++;
		} else {
			readers++;
			must(!writers);
			dawdle(&seed);
			readers--;
		}
		must(!gmp_rwlock_unlock(&rw));
	}
	return n;
}

TEST_F(running, rwlock_excludes_under_racing_deadlines)
{
	long n = crowd_run(12, read_or_write, NULL);

	EXPECT_EQ(guarded, n);
	EXPECT_EQ(gmp_rwlock_trywrlock(&rw), 0);
}

TEST_HARNESS_MAIN
