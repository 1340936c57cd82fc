// SPDX-License-Identifier: MIT
/*
 * Running a function once. pthread_once() would hold a thread for each goroutine
 * that waits, and cannot tell that the function has come back to it.
 */
#include "sync/sync.h"

#define DONE UINTPTR_MAX

/* What begin() returns to the one caller that is to run the function. */
#define FIRST 1

struct once {
	uintptr_t runner; /* 0, then who is running the function, then DONE. Written under lock */
	struct gmp_lock lock;
	struct gmp_waitq waiters;
} __may_alias;

GMP_OPAQUE(once)

static noinline int begin(struct once *once)
{
	struct gmp_m *m = gmp_enter();
	uintptr_t self = m ? (uintptr_t)m->curg : (uintptr_t)&gmp_this_m;
	uintptr_t runner;
	int ret;

	gmp_lock(&once->lock);
	runner = once->runner;
	if (runner && runner != DONE && runner != self) {
		ret = gmp_waitq_wait(&m, &once->waiters, &once->lock, GMP_FOREVER, 0, GMP_WHY_ONCE);
	} else {
		gmp_store(&once->runner, runner ?: self);
		gmp_unlock(&once->lock);
		ret = !runner ? FIRST : runner == self ? -EDEADLK : 0;
	}
	gmp_leave(m);
	return ret;
}

static noinline int finish(struct once *once)
{
	struct gmp_m *m = gmp_enter();
	struct gmp_list wake = { 0 };

	if (gmp_forked(m))
		return -ECHILD;
	gmp_lock(&once->lock);
	gmp_store_release(&once->runner, DONE);
	gmp_chaos();
	gmp_waitq_claim_all(&once->waiters, 0, &wake);
	gmp_unlock(&once->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return 0;
}

/* finish() writes DONE before it unlocks, and our caller may free the lock. */
static inline bool is_done(const struct once *once)
{
	return gmp_load_acquire(&once->runner) == DONE && !gmp_load_acquire(&once->lock.held);
}

static noinline int do_checked(struct gmp_once *opaque, void (*fn)(void *), void *arg)
{
	struct once *once = once_of(opaque);
	int ret = fn ? gmp_sync_check(once) : -EINVAL;

	if (ret || is_done(once))
		return gmp_acquired(once, ret);
	ret = begin(once);
	if (ret != FIRST)
		return gmp_acquired(once, ret);
	fn(arg);
	gmp_hb_release(once);
	return finish(once);
}

int gmp_once_do(struct gmp_once *once, void (*fn)(void *), void *arg)
{
	if (gmp_sync_is_plain(once) && likely(fn && is_done(once_of(once))))
		return 0;
	return do_checked(once, fn, arg);
}
