// SPDX-License-Identifier: MIT
/*
 * Condition variables. A waiter queues before it unlocks the mutex, so no signal
 * falls in between. A signal passes over waiters that have already given up.
 */
#include "sync/sync.h"

struct cond {
	struct gmp_lock lock;
	struct gmp_waitq waiters;
} __may_alias;

GMP_OPAQUE(cond)

int gmp_cond_wait_until(struct gmp_cond *opaque, struct gmp_mutex *mu, int64_t deadline)
{
	struct cond *cond = cond_of(opaque);
	int err = mu ? gmp_sync_check(cond) : -EINVAL;
	struct gmp_waiting place;
	struct gmp_waiter w;
	struct gmp_m *m;

	if (err)
		return err;
	if (!gmp_mutex_is_locked(mu))
		return -EPERM;
	if (gmp_expired(deadline))
		return -ETIMEDOUT;
	m = gmp_enter();
	gmp_waiter_init(&w, m, deadline, GMP_WAIT_CANCELLABLE);
	gmp_lock(&cond->lock);
	gmp_waitq_add(&cond->waiters, &place, &w);
	gmp_unlock(&cond->lock);
	gmp_chaos();
	gmp_mutex_release(m, mu);
	m = gmp_wait(m, &w, GMP_WHY_COND);
	if (w.result < 0)
		gmp_waitq_leave(&cond->waiters, &cond->lock, &place);
	gmp_leave(m);
	return gmp_mutex_lock(mu) ?: w.result;
}

int gmp_cond_wait(struct gmp_cond *cond, struct gmp_mutex *mu)
{
	return gmp_cond_wait_until(cond, mu, GMP_FOREVER);
}

static int wake_some(struct cond *cond, uint64_t max)
{
	struct gmp_list wake = {};
	int err = gmp_sync_check(cond);
	struct gmp_m *m;

	/* The mutex orders this load after the queueing of any waiter that it is meant for. */
	if (err || !gmp_load(&cond->waiters.first))
		return err;
	m = gmp_enter();
	gmp_lock(&cond->lock);
	gmp_waitq_claim_some(&cond->waiters, 0, max, &wake);
	gmp_unlock(&cond->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return 0;
}

int gmp_cond_signal(struct gmp_cond *cond)
{
	return wake_some(cond_of(cond), 1);
}

int gmp_cond_broadcast(struct gmp_cond *cond)
{
	return wake_some(cond_of(cond), UINT64_MAX);
}
