/* SPDX-License-Identifier: MIT */
/*
 * What channels and locks share.
 *
 * An object may be freed by whoever learns that it has been released. So the
 * releasing side's last touch of it is the one that tells: an atomic operation on
 * its state, or the store that drops its lock. Waiters are woken after that.
 */
#ifndef GMP_SYNC_H
#define GMP_SYNC_H

#include <gmpuser/chan.h>
#include <gmpuser/sync.h>

#include "go/wait.h"

/* Defines name_of(), from the public struct gmp_name to the struct name that it hides. */
#define GMP_OPAQUE(name)                                                       \
	static inline struct name *name##_of(struct gmp_##name *opaque)        \
	{                                                                      \
		static_assert(sizeof(struct name) <= sizeof(*opaque), "fits"); \
		return (struct name *)opaque;                                  \
	}

#define __may_alias __attribute__((__may_alias__))

/* A compare-and-swap that leaves in *@old what it found instead. */
#define gmp_try_cas(p, old, new) \
	__atomic_compare_exchange_n(p, old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)

/* For fast paths, which take no lock and so stay outside the runtime. */
static inline int gmp_sync_check(const void *object)
{
	if (unlikely(!object))
		return -EINVAL;
	return gmp_forked(gmp_this_m) ? -ECHILD : 0;
}

/* Passes @err through. If it is 0, tells TSan that the caller has acquired @object. */
static inline int gmp_acquired(const void *object, int err)
{
	if (likely(!err))
		gmp_hb_acquire(object);
	return err;
}

/* The result of a try, from that of the same call with GMP_NOWAIT. */
static inline int gmp_tried(int err)
{
	return err == -ETIMEDOUT ? -EBUSY : err;
}

#pragma GCC visibility push(hidden)

/* mutex.c, for a condition's waiter, which has queued and so cannot leave the runtime. */
bool gmp_mutex_is_locked(struct gmp_mutex *mu);
void gmp_mutex_release(struct gmp_m *m, struct gmp_mutex *mu);

#pragma GCC visibility pop

#endif
