// SPDX-License-Identifier: GPL-2.0
/* Wait groups, conditions, semaphores and once, and what all the primitives promise. */
#include "calls.h"

static int do_wg_wait(struct call *call)
{
	return gmp_wg_wait_until(call->object, call->deadline);
}

TEST(wait_group_refuses_to_leave_its_range)
{
	struct gmp_wg wg = {};

	EXPECT_EQ(gmp_wg_done(&wg), -ERANGE);
	EXPECT_EQ(gmp_wg_wait(&wg), 0);
	EXPECT_EQ(gmp_wg_add(&wg, 2), 0);
	EXPECT_EQ(gmp_wg_add(&wg, -3), -ERANGE);
	EXPECT_EQ(gmp_wg_add(&wg, INT64_MIN), -ERANGE);
	EXPECT_EQ(gmp_wg_add(&wg, INT64_MAX), -ERANGE);
	EXPECT_EQ(gmp_wg_wait_until(&wg, GMP_NOWAIT), -ETIMEDOUT);
	EXPECT_EQ(gmp_wg_add(&wg, -2), 0);
	EXPECT_EQ(gmp_wg_wait_until(&wg, GMP_NOWAIT), 0);
	EXPECT_EQ(gmp_wg_add(NULL, 1), -EINVAL);
}

TEST_F(waiter, wait_group_releases_all_at_zero_and_is_reusable)
{
	struct gmp_wg wg = {};

	for (int use = 0; use < 2; use++) {
		struct call a = { do_wg_wait, .object = &wg }, b = a, brief = a;

		gmp_wg_add(&wg, 2);
		call_block(&a, variant->who);
		call_block(&b, variant->who);
		EXPECT_EQ(gmp_wg_add(&wg, -3), -ERANGE);
		EXPECT_EQ(gmp_wg_done(&wg), 0);
		brief.deadline = t_now() + T_MSEC;
		EXPECT_EQ(call_run(&brief, variant->who), -ETIMEDOUT);
		EXPECT_FALSE(a.returned || b.returned);
		EXPECT_EQ(gmp_wg_done(&wg), 0);
		EXPECT_EQ(call_finish(&a), 0);
		EXPECT_EQ(call_finish(&b), 0);
	}
}

static struct gmp_mutex mu;

static int do_cond_wait(struct call *call)
{
	int err;

	must(!gmp_mutex_lock(&mu));
	err = gmp_cond_wait_until(call->object, &mu, call->deadline);
	must(!gmp_mutex_unlock(&mu));
	return err;
}

TEST_F(waiter, condition_wakes_the_oldest_or_all_and_remembers_nothing)
{
	struct gmp_cond cond = {};
	struct call brief = { do_cond_wait, .object = &cond, .deadline = t_now() + 2 * T_MSEC };
	struct call calls[3];

	EXPECT_EQ(gmp_cond_wait(&cond, &mu), -EPERM);
	EXPECT_EQ(gmp_cond_signal(&cond), 0);
	EXPECT_EQ(call_run(&brief, variant->who), -ETIMEDOUT);
	for (int i = 0; i < 3; i++) {
		calls[i] = (struct call){ do_cond_wait, .object = &cond };
		call_block(&calls[i], variant->who);
	}
	EXPECT_EQ(gmp_cond_signal(&cond), 0);
	EXPECT_EQ(call_finish(&calls[0]), 0);
	EXPECT_FALSE(calls[1].returned || calls[2].returned);
	EXPECT_EQ(gmp_cond_broadcast(&cond), 0);
	EXPECT_EQ(call_finish(&calls[1]), 0);
	EXPECT_EQ(call_finish(&calls[2]), 0);
}

struct shelf {
	struct gmp_cond room, stock;
	bool full;
};

/* Half put and half take, each with one signal: if that is lost, they end up asleep. */
static int put_or_take(struct call *call)
{
	struct shelf *shelf = call->object;
	uint64_t seed = t_seed() + call->value;
	bool put = call->value < 4;

	for (int i = 0; i < rounds(200); i++, dawdle(&seed)) {
		must(!gmp_mutex_lock(&mu));
		while (shelf->full == put) {
			int err = gmp_cond_wait_until(put ? &shelf->room : &shelf->stock, &mu,
						      racy_deadline(&seed));

			must(!err || err == -ETIMEDOUT);
		}
		shelf->full = put;
		must(!gmp_mutex_unlock(&mu));
		must(!gmp_cond_signal(put ? &shelf->stock : &shelf->room));
	}
	return 0;
}

TEST_F(running, condition_loses_no_signal)
{
	struct shelf shelf = {};

	crowd_run(8, put_or_take, &shelf);
	EXPECT_FALSE(shelf.full);
}

static int do_acquire(struct call *call)
{
	return gmp_sem_acquire_until(call->object, call->deadline);
}

TEST_F(waiter, semaphore_serves_waiters_in_order_before_newcomers)
{
	struct gmp_sem sem = {};
	struct call calls[3];

	for (int i = 0; i < 3; i++) {
		calls[i] = (struct call){ do_acquire, .object = &sem };
		call_block(&calls[i], variant->who);
	}
	EXPECT_EQ(gmp_sem_release(&sem, 1), 0);
	EXPECT_EQ(gmp_sem_tryacquire(&sem), -EBUSY);
	EXPECT_EQ(call_finish(&calls[0]), 0);
	EXPECT_FALSE(calls[1].returned || calls[2].returned);
	EXPECT_EQ(gmp_sem_release(&sem, 3), 0);
	EXPECT_EQ(call_finish(&calls[1]), 0);
	EXPECT_EQ(call_finish(&calls[2]), 0);
	EXPECT_EQ(gmp_sem_release(&sem, -1), -ERANGE);
	EXPECT_EQ(gmp_sem_release(&sem, INT64_MAX), -ERANGE);
	EXPECT_EQ(gmp_sem_acquire(&sem), 0);
	EXPECT_EQ(gmp_sem_tryacquire(&sem), -EBUSY);
}

static int use_permits(struct call *call)
{
	static atomic_int holders;
	uint64_t seed = t_seed() + call->value;

	for (int i = 0; i < rounds(300); i++) {
		if (gmp_sem_acquire_until(call->object, racy_deadline(&seed)))
			continue;
		must(++holders <= 2);
		dawdle(&seed);
		holders--;
		must(!gmp_sem_release(call->object, 1));
	}
	return 0;
}

TEST_F(running, semaphore_neither_loses_nor_makes_permits)
{
	struct gmp_sem sem = {};
	int left = 0;

	gmp_sem_release(&sem, 2);
	crowd_run(8, use_permits, &sem);
	while (!gmp_sem_tryacquire(&sem))
		left++;
	EXPECT_EQ(left, 2);
}

static struct gmp_once once;
static int once_runs;

static void run_once(void *gate)
{
	must(gmp_once_do(&once, run_once, NULL) == -EDEADLK);
	must(!gmp_wg_wait(gate));
	once_runs++;
}

static int do_once(struct call *call)
{
	return gmp_once_do(&once, run_once, call->object) ?: once_runs;
}

TEST_F(waiter, once_runs_once_and_the_rest_wait_for_it)
{
	struct gmp_wg gate = {};
	struct call first = { do_once, .object = &gate }, second = first, late = first;

	EXPECT_EQ(gmp_once_do(&once, NULL, NULL), -EINVAL);
	gmp_wg_add(&gate, 1);
	call_block(&first, variant->who);
	call_block(&second, variant->who);
	gmp_wg_done(&gate);
	EXPECT_EQ(call_finish(&first), 1);
	EXPECT_EQ(call_finish(&second), 1);
	EXPECT_EQ(call_run(&late, variant->who), 1);
}

static int do_lock(struct call *call)
{
	return gmp_mutex_lock(call->object);
}

static int do_rdlock(struct call *call)
{
	return gmp_rwlock_rdlock(call->object);
}

TEST_F(running, cancellation_ends_conditions_and_semaphores_but_not_locks_or_groups)
{
	struct gmp_mutex held = {};
	struct gmp_rwlock rw = {};
	struct gmp_cond cond = {};
	struct gmp_sem sem = {};
	struct gmp_wg wg = {};
	struct gmp_scope *scope = gmp_scope_new();
	struct call calls[] = {
		{ do_cond_wait, .object = &cond }, { do_acquire, .object = &sem },
		{ do_lock, .object = &held },	   { do_rdlock, .object = &rw },
		{ do_wg_wait, .object = &wg },
	};

	must(!gmp_mutex_lock(&held) && !gmp_rwlock_wrlock(&rw) && !gmp_wg_add(&wg, 1));
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		calls[i].scope = scope;
		call_block(&calls[i], GOROUTINE);
	}
	gmp_scope_cancel(scope);
	EXPECT_EQ(call_finish(&calls[0]), -ECANCELED);
	EXPECT_EQ(call_finish(&calls[1]), -ECANCELED);
	must(!gmp_mutex_unlock(&held) && !gmp_rwlock_unlock(&rw) && !gmp_wg_done(&wg));
	for (size_t i = 2; i < ARRAY_SIZE(calls); i++)
		EXPECT_EQ(call_finish(&calls[i]), 0);
	gmp_scope_free(scope);
}

union any {
	struct gmp_wg wg;
	struct gmp_mutex mutex;
	struct gmp_rwlock rw;
	struct gmp_sem sem;
};

/* The value says which member of the union. */
static int release_any(struct call *call)
{
	union any *any = call->object;

	switch (call->value) {
	case 0:
		return gmp_wg_done(&any->wg);
	case 1:
		return gmp_mutex_unlock(&any->mutex);
	case 2:
		return gmp_rwlock_unlock(&any->rw);
	default:
		return gmp_sem_release(&any->sem, 1);
	}
}

static int acquire_any(union any *any, long kind, int64_t deadline)
{
	switch (kind) {
	case 0:
		return gmp_wg_wait_until(&any->wg, deadline);
	case 1:
		return gmp_mutex_lock_until(&any->mutex, deadline);
	case 2:
		return gmp_rwlock_wrlock_until(&any->rw, deadline);
	default:
		return gmp_sem_acquire_until(&any->sem, deadline);
	}
}

/* Overwrites each object the moment its wait ends. A late unlock would show, or never end. */
static int reuse_at_once(struct call *self)
{
	uint64_t seed = t_seed() + self->value;
	union any any, poison;

	memset(&poison, 0xa5, sizeof(poison));
	for (int i = 0; i < rounds(200); i++) {
		struct call other = { release_any, .object = &any, .value = i % 4 };

		memset(&any, 0, sizeof(any));
		if (other.value < 3)
			must(!(other.value ? acquire_any(&any, other.value, GMP_NOWAIT) :
					     gmp_wg_add(&any.wg, 1)));
		call_start(&other, GOROUTINE);
		while (acquire_any(&any, other.value, racy_deadline(&seed)))
			;
		memcpy(&any, &poison, sizeof(any));
		must(!call_finish(&other));
		must(!memcmp(any.rw.opaque, poison.rw.opaque, sizeof(any)));
	}
	return 0;
}

TEST_F(running, releaser_lets_go_before_the_waiter_returns)
{
	crowd_run(3, reuse_at_once, NULL);
}

static struct gmp_timer *parents_timer;
static struct gmp_rwlock parents_lock;

/* Skips the exit handlers: LeakSanitizer's takes locks that a new M may have held at the fork. */
static int in_child(void *chan)
{
	struct gmp_case one = gmp_case_recv(chan, NULL);
	struct gmp_cond cond = {};
	union any any = {};
	long v = 0;
	const int results[] = {
		gmp_chan_send(chan, &v),
		gmp_chan_recv(chan, &v),
		gmp_chan_close(chan),
		gmp_select(&one, 1, GMP_FOREVER),
		gmp_timer_set(parents_timer, 1, 0),
		gmp_timer_stop(parents_timer),
		gmp_wg_add(&any.wg, 1),
		gmp_wg_wait(&any.wg),
		gmp_mutex_lock(&mu),
		gmp_mutex_trylock(&mu),
		gmp_mutex_unlock(&any.mutex),
		gmp_rwlock_rdlock(&parents_lock),
		gmp_rwlock_wrlock(&parents_lock),
		gmp_rwlock_unlock(&any.rw),
		gmp_cond_wait(&cond, &mu),
		gmp_cond_signal(&cond),
		gmp_sem_acquire(&any.sem),
		gmp_sem_release(&any.sem, 1),
		gmp_once_do(&once, run_once, NULL),
	};

	gmp_chan_free(chan);
	gmp_timer_free(parents_timer);
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (results[i] != -ECHILD)
			_exit(1 + (int)i);
	_exit(0);
}

TEST_F(running, forked_child_gets_echild)
{
	struct call call = { do_recv, .object = chan_of_long(0) };
	struct t_child child;

	parents_timer = gmp_timer_new();
	call_block(&call, GOROUTINE);
	ASSERT_EQ(gmp_mutex_lock(&mu) ?: gmp_rwlock_wrlock(&parents_lock), 0);
	ASSERT_EQ(t_run_child(&child, in_child, call.object), 0);
	EXPECT_EQ(child.status, 0);
	EXPECT_EQ(gmp_mutex_unlock(&mu) ?: gmp_rwlock_unlock(&parents_lock), 0);
	gmp_chan_close(call.object);
	EXPECT_EQ(call_finish(&call), -EPIPE);
	gmp_chan_free(call.object);
	gmp_timer_free(parents_timer);
}

TEST_HARNESS_MAIN
