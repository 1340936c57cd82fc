/* SPDX-License-Identifier: MIT */
/*
 * Wait groups and locks. Include <gmpuser.h>; docs/api/channels.md is the manual.
 *
 * Each starts as all zeroes, needs no destructor, and may be freed as soon as its
 * last waiter has returned. None may be copied while in use, or shared between
 * processes. A call ending in _until gives up with -ETIMEDOUT.
 */
#ifndef GMPUSER_SYNC_H
#define GMPUSER_SYNC_H

#include <gmpuser/go.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gmp_wg {
	uint64_t opaque[3];
};

/* -ERANGE, and no change, if the count would go below zero or overflow. */
int gmp_wg_add(struct gmp_wg *wg, int64_t n);
int gmp_wg_done(struct gmp_wg *wg);
/* Waits for zero. Neither is cancellable: the goroutines may be using the caller's stack. */
int gmp_wg_wait(struct gmp_wg *wg);
int gmp_wg_wait_until(struct gmp_wg *wg, int64_t deadline);

/* Not recursive, not cancellable, and not owned: anyone may unlock it. */
struct gmp_mutex {
	uint64_t opaque[2];
};

int gmp_mutex_lock(struct gmp_mutex *mu);
int gmp_mutex_lock_until(struct gmp_mutex *mu, int64_t deadline);
int gmp_mutex_trylock(struct gmp_mutex *mu); /* -EBUSY */
int gmp_mutex_unlock(struct gmp_mutex *mu);  /* -EPERM if it is not locked */

/*
 * Readers and writers take turns, so neither starves. Hence a reader must not lock
 * it again: a writer may have queued in between. Otherwise it is like a mutex.
 */
struct gmp_rwlock {
	uint64_t opaque[4];
};

int gmp_rwlock_rdlock(struct gmp_rwlock *rw);
int gmp_rwlock_rdlock_until(struct gmp_rwlock *rw, int64_t deadline);
int gmp_rwlock_tryrdlock(struct gmp_rwlock *rw);
int gmp_rwlock_wrlock(struct gmp_rwlock *rw);
int gmp_rwlock_wrlock_until(struct gmp_rwlock *rw, int64_t deadline);
int gmp_rwlock_trywrlock(struct gmp_rwlock *rw);
int gmp_rwlock_unlock(struct gmp_rwlock *rw);

struct gmp_cond {
	uint64_t opaque[2];
};

/*
 * Unlocks @mu, waits for a signal, and locks @mu again, also after -ETIMEDOUT and
 * -ECANCELED. A wait that fails has used up no signal. -EPERM if @mu is not locked.
 */
int gmp_cond_wait(struct gmp_cond *cond, struct gmp_mutex *mu);
int gmp_cond_wait_until(struct gmp_cond *cond, struct gmp_mutex *mu, int64_t deadline);
int gmp_cond_signal(struct gmp_cond *cond); /* wakes the one that has waited longest */
int gmp_cond_broadcast(struct gmp_cond *cond);

/* A count of permits, at first none. They go to waiters in order of arrival. */
struct gmp_sem {
	uint64_t opaque[3];
};

/* Each takes one permit. Waiting is cancellable. */
int gmp_sem_acquire(struct gmp_sem *sem);
int gmp_sem_acquire_until(struct gmp_sem *sem, int64_t deadline);
int gmp_sem_tryacquire(struct gmp_sem *sem); /* -EBUSY */
/* Adds @n permits. -ERANGE, and no change, if @n is negative or the count would overflow. */
int gmp_sem_release(struct gmp_sem *sem, int64_t n);

struct gmp_once {
	uint64_t opaque[3];
};

/* The first call runs fn(arg); none returns before that has. -EDEADLK from inside it. */
int gmp_once_do(struct gmp_once *once, void (*fn)(void *), void *arg);

#ifdef __cplusplus
}
#endif

#include <gmpuser/inline/sync.h>

#endif
