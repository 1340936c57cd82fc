/* SPDX-License-Identifier: MIT */
/*
 * The uncontended paths of locks, compiled into the caller. Not an interface, though
 * the meaning of these bits is part of the library's ABI.
 *
 * As with getc(), a macro stands in front of a function that does the whole job, and
 * calls it for anything else. TSan must hear of each lock, so it gets the functions.
 */
#include <gmpuser/sync.h>

#ifndef GMPUSER_INLINE_SYNC_H
#define GMPUSER_INLINE_SYNC_H

#define GMP_MUTEX_LOCKED  1U
#define GMP_RWLOCK_WRITER 1ULL
#define GMP_RWLOCK_QUEUED 2ULL
#define GMP_RWLOCK_READER 4ULL
#define GMP_ONCE_DONE	  UINT64_MAX

#define gmp_likely(x) __builtin_expect(!!(x), 1)

typedef uint32_t __attribute__((__may_alias__)) gmp_sync_word;

static inline int gmp_mutex_take(struct gmp_mutex *mu)
{
	return mu && !(__atomic_fetch_or((gmp_sync_word *)mu, GMP_MUTEX_LOCKED, __ATOMIC_SEQ_CST) &
		       GMP_MUTEX_LOCKED);
}

static inline int gmp_mutex_drop(struct gmp_mutex *mu)
{
	return mu && __sync_bool_compare_and_swap((gmp_sync_word *)mu, GMP_MUTEX_LOCKED, 0);
}

/* @self is GMP_RWLOCK_READER or GMP_RWLOCK_WRITER. */
static inline int gmp_rwlock_admits(uint64_t state, uint64_t self)
{
	return self == GMP_RWLOCK_WRITER ? !state :
					   !(state & (GMP_RWLOCK_WRITER | GMP_RWLOCK_QUEUED));
}

static inline int gmp_rwlock_take(struct gmp_rwlock *rw, uint64_t self)
{
	uint64_t state = rw ? __atomic_load_n(rw->opaque, __ATOMIC_RELAXED) : GMP_RWLOCK_QUEUED;

	return gmp_likely(gmp_rwlock_admits(state, self)) &&
	       __sync_bool_compare_and_swap(rw->opaque, state, state + self);
}

static inline int gmp_rwlock_drop(struct gmp_rwlock *rw)
{
	uint64_t state = rw ? __atomic_load_n(rw->opaque, __ATOMIC_RELAXED) : 0;
	uint64_t next = state & GMP_RWLOCK_WRITER ? 0 : state - GMP_RWLOCK_READER;

	return gmp_likely(state) && gmp_likely(!(state & GMP_RWLOCK_QUEUED)) &&
	       __sync_bool_compare_and_swap(rw->opaque, state, next);
}

/* The second word is a lock, which is released last. The caller may be about to free it. */
static inline int gmp_once_is_done(struct gmp_once *once)
{
	return once && __atomic_load_n(once->opaque, __ATOMIC_ACQUIRE) == GMP_ONCE_DONE &&
	       !__atomic_load_n((gmp_sync_word *)&once->opaque[1], __ATOMIC_ACQUIRE);
}

#ifndef GMP_NO_INLINE

/* Null unless the program has TSan, which this file need not have been compiled for. */
static void gmp_tsan(void *) __attribute__((__weakref__("__tsan_acquire")));

#define gmp_quickly(done) gmp_likely(gmp_likely(!gmp_tsan) && (done))

static inline int gmp_mutex_lock_inline(struct gmp_mutex *mu)
{
	return gmp_quickly(gmp_mutex_take(mu)) ? 0 : gmp_mutex_lock(mu);
}

static inline int gmp_mutex_trylock_inline(struct gmp_mutex *mu)
{
	return gmp_quickly(gmp_mutex_take(mu)) ? 0 : gmp_mutex_trylock(mu);
}

static inline int gmp_mutex_unlock_inline(struct gmp_mutex *mu)
{
	return gmp_quickly(gmp_mutex_drop(mu)) ? 0 : gmp_mutex_unlock(mu);
}

static inline int gmp_rwlock_rdlock_inline(struct gmp_rwlock *rw)
{
	return gmp_quickly(gmp_rwlock_take(rw, GMP_RWLOCK_READER)) ? 0 : gmp_rwlock_rdlock(rw);
}

static inline int gmp_rwlock_wrlock_inline(struct gmp_rwlock *rw)
{
	return gmp_quickly(gmp_rwlock_take(rw, GMP_RWLOCK_WRITER)) ? 0 : gmp_rwlock_wrlock(rw);
}

static inline int gmp_rwlock_unlock_inline(struct gmp_rwlock *rw)
{
	return gmp_quickly(gmp_rwlock_drop(rw)) ? 0 : gmp_rwlock_unlock(rw);
}

static inline int gmp_once_do_inline(struct gmp_once *once, void (*fn)(void *), void *arg)
{
	return gmp_quickly(fn && gmp_once_is_done(once)) ? 0 : gmp_once_do(once, fn, arg);
}

#define gmp_mutex_lock(...)    gmp_mutex_lock_inline(__VA_ARGS__)
#define gmp_mutex_trylock(...) gmp_mutex_trylock_inline(__VA_ARGS__)
#define gmp_mutex_unlock(...)  gmp_mutex_unlock_inline(__VA_ARGS__)
#define gmp_rwlock_rdlock(...) gmp_rwlock_rdlock_inline(__VA_ARGS__)
#define gmp_rwlock_wrlock(...) gmp_rwlock_wrlock_inline(__VA_ARGS__)
#define gmp_rwlock_unlock(...) gmp_rwlock_unlock_inline(__VA_ARGS__)
#define gmp_once_do(...)       gmp_once_do_inline(__VA_ARGS__)

#undef gmp_quickly
#endif

#undef gmp_likely
#endif
