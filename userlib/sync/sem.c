// SPDX-License-Identifier: MIT
/*
 * Semaphores. A permit goes straight to the first waiter, and is counted only if
 * there is none, so a newcomer cannot take it first.
 */
#include "sync/sync.h"

struct sem {
	struct gmp_lock lock;
	int64_t permits;
	struct gmp_waitq waiters;
} __may_alias;

GMP_OPAQUE(sem)

int gmp_sem_acquire_until(struct gmp_sem *opaque, int64_t deadline)
{
	struct sem *sem = sem_of(opaque);
	int err = gmp_sync_check(sem);
	struct gmp_m *m;

	if (err)
		return err;
	m = gmp_enter();
	gmp_lock(&sem->lock);
	if (sem->permits) {
		sem->permits--;
		gmp_unlock(&sem->lock);
	} else if (gmp_expired(deadline)) {
		gmp_unlock(&sem->lock);
		err = -ETIMEDOUT;
	} else {
		err = gmp_waitq_wait(&m, &sem->waiters, &sem->lock, deadline, GMP_WAIT_CANCELLABLE,
				     GMP_WHY_SEMAPHORE);
	}
	gmp_leave(m);
	return gmp_acquired(sem, err);
}

int gmp_sem_acquire(struct gmp_sem *sem)
{
	return gmp_sem_acquire_until(sem, GMP_FOREVER);
}

int gmp_sem_tryacquire(struct gmp_sem *sem)
{
	return gmp_tried(gmp_sem_acquire_until(sem, GMP_NOWAIT));
}

int gmp_sem_release(struct gmp_sem *opaque, int64_t n)
{
	struct sem *sem = sem_of(opaque);
	struct gmp_list wake = {};
	int err = gmp_sync_check(sem);
	struct gmp_m *m;

	if (err)
		return err;
	m = gmp_enter();
	gmp_hb_release(sem);
	gmp_lock(&sem->lock);
	if (n < 0 || n > INT64_MAX - sem->permits) {
		err = -ERANGE;
	} else {
		gmp_waitq_claim_some(&sem->waiters, 0, (uint64_t)n, &wake);
		sem->permits += n - (int64_t)wake.len;
	}
	gmp_unlock(&sem->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return err;
}
