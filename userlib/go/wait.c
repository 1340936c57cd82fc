// SPDX-License-Identifier: MIT
/*
 * Waits with a deadline or a scope, and waits that hold their thread.
 *
 * A goroutine that is locked to its thread waits as a plain thread does, on a
 * futex. That is a block like any other, so its P is handed off like any other.
 */
#include "go/wait.h"

enum {
	AWAKE,
	ASLEEP,
	WOKEN
};

struct timeout {
	struct gmp_alarm alarm;
	struct gmp_waiter *waiter;
};

static int64_t timeout_fire(struct gmp_alarm *alarm, int64_t now, struct gmp_list *wake)
{
	struct gmp_waiter *w = container_of(alarm, struct timeout, alarm)->waiter;

	if (gmp_claim(w, -ETIMEDOUT))
		gmp_list_append(wake, &w->link);
	return GMP_FOREVER;
}

static struct gmp_m *wait_as_goroutine(struct gmp_m *m, struct gmp_waiter *w, int64_t deadline)
{
	struct timeout timeout;

	if (deadline == GMP_FOREVER)
		return gmp_g_suspend(m);
	timeout.alarm.fire = timeout_fire;
	timeout.waiter = w;
	gmp_alarm_set(m, &timeout.alarm, deadline);
	m = gmp_g_suspend(m);
	gmp_alarm_stop(&timeout.alarm);
	return m;
}

static void wait_as_thread(struct gmp_m *m, struct gmp_waiter *w, int64_t deadline)
{
	if (!gmp_cas(&w->woken, AWAKE, ASLEEP))
		return;
	if (m && gmp_rt.backend->will_block)
		gmp_rt.backend->will_block(m);
	gmp_leave(m);
	while (gmp_load_acquire(&w->woken) != WOKEN) {
		if (gmp_futex_wait(&w->woken, ASLEEP, deadline))
			continue;
		if (gmp_claim(w, -ETIMEDOUT))
			break;
		deadline = GMP_FOREVER; /* too late to time out: the claimer is about to wake us */
	}
	gmp_enter();
}

void gmp_wake_thread(struct gmp_waiter *w)
{
	/* @w may be gone by the wake-up, which is then spurious, as futex users must expect. */
	if (gmp_xchg(&w->woken, WOKEN) == ASLEEP)
		gmp_futex_wake(&w->woken);
}

struct gmp_m *gmp_wait_slow(struct gmp_m *m, struct gmp_waiter *w)
{
	struct gmp_waiting in_scope;
	bool watching = w->scope && gmp_scope_watch(w, &in_scope);

	if (w->scope && !watching && gmp_claim(w, -ECANCELED))
		return m;
	if (w->g)
		m = wait_as_goroutine(m, w, w->deadline);
	else
		wait_as_thread(m, w, w->deadline);
	if (watching)
		gmp_scope_unwatch(w, &in_scope);
	return m;
}

int gmp_waitq_wait(struct gmp_m **m, struct gmp_waitq *q, struct gmp_lock *lock, int64_t deadline,
		   unsigned int flags, enum gmp_reason reason)
{
	struct gmp_waiting place;
	struct gmp_waiter w;

	gmp_waiter_init(&w, *m, deadline, flags);
	gmp_waitq_add(q, &place, &w);
	gmp_unlock(lock);
	*m = gmp_wait(*m, &w, reason);
	if (w.result < 0)
		gmp_waitq_leave(q, lock, &place);
	return w.result;
}

int gmp_sleep_until(int64_t deadline)
{
	struct gmp_m *m = gmp_enter();
	struct gmp_waiter w;

	if (gmp_forked(m))
		return -ECHILD;
	gmp_waiter_init(&w, m, deadline, GMP_WAIT_CANCELLABLE);
	gmp_leave(gmp_wait(m, &w, GMP_WHY_SLEEP));
	return w.result == -ETIMEDOUT ? 0 : w.result;
}

int gmp_sleep(int64_t ns)
{
	return ns > 0 ? gmp_sleep_until(gmp_after(ns)) : gmp_cancelled();
}
