// SPDX-License-Identifier: GPL-2.0
/* Timers and tickers. */
#include "calls.h"

#define HOUR (3600 * T_SEC)

static int try_recv(struct gmp_timer *timer, int64_t *due)
{
	return gmp_chan_recv_until(gmp_timer_chan(timer), due, GMP_NOWAIT);
}

/* Returns once every timer that this thread has set for @when or earlier has fired. */
static void outwait(int64_t when)
{
	struct gmp_timer *later = gmp_timer_new();

	must(!gmp_timer_set(later, when + 1, 0));
	must(!gmp_chan_recv_until(gmp_timer_chan(later), NULL, t_deadline()));
	gmp_timer_free(later);
}

TEST_F(waiter, fires_once_and_never_early)
{
	struct gmp_timer *timer = gmp_timer_new();
	struct call call = { do_recv, .object = gmp_timer_chan(timer) };
	int64_t due;

	call_block(&call, variant->who);
	due = t_now() + 3 * T_MSEC;
	EXPECT_EQ(gmp_timer_set(timer, due, 0), 0);
	EXPECT_EQ(call_finish(&call), 0);
	EXPECT_GE(t_now(), due);
	EXPECT_EQ(call.value, due);
	outwait(t_now() + 3 * T_MSEC);
	EXPECT_EQ(try_recv(timer, NULL), -ETIMEDOUT);
	EXPECT_EQ(gmp_timer_stop(timer), 0);
	gmp_timer_free(timer);
}

TEST_F(running, stop_and_set_take_back_a_value_that_was_not_received)
{
	struct gmp_timer *timer = gmp_timer_new();
	int64_t due;

	EXPECT_EQ(gmp_timer_stop(timer), 0);
	EXPECT_EQ(gmp_timer_set(timer, t_now() + HOUR, 0), 0);
	EXPECT_EQ(gmp_timer_set(timer, GMP_NOWAIT, 0), 1);
	outwait(t_now());
	EXPECT_EQ(gmp_chan_len(gmp_timer_chan(timer)) + gmp_chan_cap(gmp_timer_chan(timer)), 0);
	EXPECT_EQ(gmp_timer_stop(timer), 1);
	EXPECT_EQ(try_recv(timer, &due), -ETIMEDOUT);

	EXPECT_EQ(gmp_timer_set(timer, INT64_MIN, 0), 0);
	outwait(t_now());
	EXPECT_EQ(gmp_timer_set(timer, t_now() + HOUR, 0), 1);
	EXPECT_EQ(try_recv(timer, &due), -ETIMEDOUT);

	EXPECT_EQ(gmp_timer_set(timer, 1, 0), 1);
	outwait(t_now());
	EXPECT_EQ(try_recv(timer, &due), 0);
	EXPECT_EQ(due, 1);
	EXPECT_EQ(gmp_timer_stop(timer), 0);
	gmp_timer_free(timer);
}

TEST_F(running, ticker_keeps_its_phase_and_drops_missed_ticks)
{
	struct gmp_timer *ticker = gmp_timer_new();
	int64_t first = t_now(), last = first - 1, due, slept = 0;

	ASSERT_EQ(gmp_timer_set(ticker, first, T_MSEC), 0);
	for (int i = 0; i < 10; i++) {
		ASSERT_EQ(gmp_chan_recv(gmp_timer_chan(ticker), &due), 0);
		EXPECT_GE(t_now(), due);
		EXPECT_GT(due, last);
		EXPECT_EQ((due - first) % T_MSEC, 0);
		last = due;
		if (i == 4) {
			slept = t_now() + 20 * T_MSEC;
			outwait(slept);
		}
		/* One tick was kept meanwhile, and one may have come due before it fired. */
		if (i == 7)
			EXPECT_GT(due, slept);
	}
	EXPECT_EQ(gmp_timer_stop(ticker), 1);
	outwait(t_now() + 3 * T_MSEC);
	EXPECT_EQ(try_recv(ticker, &due), -ETIMEDOUT);
	gmp_timer_free(ticker);
}

TEST_F(running, extreme_periods)
{
	struct gmp_timer *ticker = gmp_timer_new();

	ASSERT_EQ(gmp_timer_set(ticker, GMP_NOWAIT, 1), 0);
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(gmp_chan_recv(gmp_timer_chan(ticker), NULL), 0);
	EXPECT_EQ(gmp_timer_set(ticker, GMP_NOWAIT, INT64_MAX), 1);
	EXPECT_EQ(gmp_chan_recv(gmp_timer_chan(ticker), NULL), 0);
	outwait(t_now());
	EXPECT_EQ(try_recv(ticker, NULL), -ETIMEDOUT);
	gmp_timer_free(ticker);
}

TEST_F(running, select_picks_the_timer_that_is_due)
{
	struct gmp_timer *far = gmp_timer_new(), *near = gmp_timer_new();
	int64_t soon = t_now() + T_MSEC, due = 0;
	struct gmp_case cases[] = { gmp_case_recv(gmp_timer_chan(far), &due),
				    gmp_case_recv(gmp_timer_chan(near), &due) };

	gmp_timer_set(far, soon + HOUR, 0);
	gmp_timer_set(near, soon, 0);
	EXPECT_EQ(gmp_select(cases, 2, t_deadline()), 1);
	EXPECT_EQ(due, soon);
	gmp_timer_free(far);
	gmp_timer_free(near);
}

TEST(misuse_and_life_outside_the_runtime)
{
	struct gmp_timer *timer = gmp_timer_new();
	struct gmp_chan *c = gmp_timer_chan(timer);
	int64_t v = 0;
	struct gmp_case send = gmp_case_send(c, &v);

	EXPECT_EQ(gmp_timer_set(timer, 1, 0), -ESRCH);
	EXPECT_EQ(gmp_timer_set(timer, 1, -1), -EINVAL);
	EXPECT_EQ(gmp_timer_set(NULL, 1, 0), -EINVAL);
	EXPECT_EQ(gmp_timer_stop(NULL), -EINVAL);
	EXPECT_EQ(gmp_chan_send(c, &v), -EINVAL);
	EXPECT_EQ(gmp_select(&send, 1, GMP_NOWAIT), -EINVAL);
	EXPECT_EQ(gmp_chan_close(c), -EINVAL);
	gmp_chan_free(c);
	gmp_timer_free(NULL);

	/* A pending timer does not hold the runtime up, and is good for the next one. */
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(gmp_start(NULL), 0);
		EXPECT_EQ(gmp_timer_set(timer, GMP_NOWAIT, 0), 0);
		EXPECT_EQ(gmp_chan_recv(c, NULL), 0);
		EXPECT_EQ(gmp_timer_set(timer, t_now() + HOUR, 0), 0);
		ASSERT_EQ(gmp_stop(t_deadline(), stderr), 0);
	}
	EXPECT_EQ(gmp_timer_stop(timer), 0);
	gmp_timer_free(timer);
}

/* Each setting ends in exactly one way: its value is received, or the next call returns 1. */
static int race_own_timer(struct call *call)
{
	struct gmp_timer *timer = gmp_timer_new();
	uint64_t seed = t_seed() + call->value;
	int owed = 0;

	for (int i = 0; i < rounds(200); i++) {
		int64_t due = t_now() + t_rand_below(&seed, 100 * T_USEC), got;

		must(gmp_timer_set(timer, due, 0) == owed);
		dawdle(&seed);
		owed = !!gmp_chan_recv_until(gmp_timer_chan(timer), &got, racy_deadline(&seed));
		must(owed || (got == due && t_now() >= due));
		if (!t_rand_below(&seed, 4)) {
			must(gmp_timer_stop(timer) == owed);
			dawdle(&seed);
			must(try_recv(timer, &got) == -ETIMEDOUT);
			owed = 0;
		}
	}
	gmp_timer_free(timer);
	return 0;
}

TEST_F(running, reset_racing_expiry_leaves_no_stale_value)
{
	crowd_run(8, race_own_timer, NULL);
}

/* Returns its settings, less those that it saw end. */
static int race_shared_timer(struct call *call)
{
	uint64_t seed = t_seed() + call->value;
	int open = 0;

	for (int i = 0; i < rounds(200); i++) {
		open += 1 - gmp_timer_set(call->object, t_now() + t_rand_below(&seed, 20000), 0);
		dawdle(&seed);
		open -= i % 2 ? !try_recv(call->object, NULL) : gmp_timer_stop(call->object);
	}
	return open;
}

TEST_F(running, many_may_set_and_stop_one_timer)
{
	struct gmp_timer *timer = gmp_timer_new();
	long open = crowd_run(8, race_shared_timer, timer);

	EXPECT_EQ(open, gmp_timer_stop(timer));
	gmp_timer_free(timer);
}

TEST_F(running, thousands_fire_and_only_those_not_stopped)
{
	static struct gmp_timer *timers[5000];
	static int64_t due[ARRAY_SIZE(timers)];
	uint64_t seed = t_seed();
	int64_t start = t_now(), got;

	for (size_t i = 0; i < ARRAY_SIZE(timers); i++) {
		timers[i] = gmp_timer_new();
		due[i] = start + t_rand_below(&seed, 300 * T_MSEC);
		must(!gmp_timer_set(timers[i], due[i], 0));
	}
	for (size_t i = 0; i < ARRAY_SIZE(timers); i += 3)
		must(gmp_timer_stop(timers[i]) == 1);
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++)
		if (i % 3)
			must(!gmp_chan_recv_until(gmp_timer_chan(timers[i]), &got, t_deadline()) &&
			     got == due[i] && t_now() >= got);
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++) {
		must(try_recv(timers[i], &got) == -ETIMEDOUT);
		gmp_timer_free(timers[i]);
	}
}

/* A P with many timers sets the distant ones aside, and must come back to them unprompted. */
TEST(one_fires_among_many_distant_ones_which_outlive_the_runtime)
{
	static struct gmp_timer *timers[1000];

	ASSERT_EQ(gmp_start(NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++) {
		timers[i] = gmp_timer_new();
		must(!gmp_timer_set(timers[i], i % 2 ? t_now() + (HOUR << i % 20) : INT64_MAX - 1,
				    0));
	}
	EXPECT_EQ(gmp_timer_set(timers[999], t_now() + 100 * T_MSEC, 0), 1);
	EXPECT_EQ(gmp_chan_recv_until(gmp_timer_chan(timers[999]), NULL, t_deadline()), 0);
	ASSERT_EQ(gmp_stop(t_deadline(), stderr), 0);
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++) {
		must(!gmp_timer_stop(timers[i]));
		gmp_timer_free(timers[i]);
	}
}

TEST_HARNESS_MAIN
