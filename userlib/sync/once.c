// SPDX-License-Identifier: MIT
/*
 * Running a function once. pthread_once() would hold a thread for each goroutine
 * that waits, and cannot tell that the function has come back to it.
 */
#include "sync/sync.h"

#define DONE GMP_ONCE_DONE

/* What begin() returns to the one caller that is to run the function. */
#define FIRST 1

struct once {
	uintptr_t runner; /* 0, then who is running the function, then DONE. Written under lock */
	struct gmp_lock lock;
	struct gmp_waitq waiters;
} __may_alias;

GMP_OPAQUE(once)

static_assert(offsetof(struct once, lock) == sizeof(uint64_t), "gmp_once_is_done() looks there");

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
	struct gmp_list wake = {};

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

int gmp_once_do(struct gmp_once *opaque, void (*fn)(void *), void *arg)
{
	struct once *once = once_of(opaque);
	int ret = fn ? gmp_sync_check(once) : -EINVAL;

	if (ret || gmp_once_is_done(opaque))
		return gmp_acquired(once, ret);
	ret = begin(once);
	if (ret != FIRST)
		return gmp_acquired(once, ret);
	fn(arg);
	gmp_hb_release(once);
	return finish(once);
}
