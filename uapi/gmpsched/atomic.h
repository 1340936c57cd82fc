/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * One spelling for atomics in code that both the module and the library
 * compile. The kernel side follows the kernel's memory model and the user side
 * C11's. Read-modify-write operations are fully ordered on both.
 */
#ifndef GMPSCHED_ATOMIC_H
#define GMPSCHED_ATOMIC_H

#include <linux/types.h>

#ifdef __KERNEL__

#include <linux/atomic.h>
#include <linux/errno.h>

#define gmp_load(p)		READ_ONCE(*(p))
#define gmp_store(p, v)		WRITE_ONCE(*(p), v)
#define gmp_load_acquire(p)	smp_load_acquire(p)	/* callers name the pairing */
#define gmp_store_release(p, v) smp_store_release(p, v) /* callers name the pairing */
#define gmp_fence()		smp_mb()		/* callers name the pairing */
#define gmp_fence_after_rmw()	barrier()
#define gmp_xchg(p, v)		xchg(p, v)
#define gmp_cas(p, old, new)                     \
	({                                       \
		typeof(*(p)) __was = (old);      \
		cmpxchg(p, __was, new) == __was; \
	})
#define gmp_add32(p, v) ((__u32)atomic_fetch_add(v, (atomic_t *)(p)))
#define gmp_add64(p, v) ((__u64)atomic64_fetch_add(v, (atomic64_t *)(p)))
#define gmp_or32(p, v)	((__u32)atomic_fetch_or(v, (atomic_t *)(p)))
#define gmp_and32(p, v) ((__u32)atomic_fetch_and(v, (atomic_t *)(p)))

#else

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#define gmp_load(p)		__atomic_load_n(p, __ATOMIC_RELAXED)
#define gmp_store(p, v)		__atomic_store_n(p, v, __ATOMIC_RELAXED)
#define gmp_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define gmp_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define gmp_fence()		__atomic_thread_fence(__ATOMIC_SEQ_CST)
#ifdef __x86_64__ /* a locked instruction is a full fence already */
#define gmp_fence_after_rmw() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#else
#define gmp_fence_after_rmw() gmp_fence()
#endif
#define gmp_xchg(p, v)	     __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define gmp_cas(p, old, new) __sync_bool_compare_and_swap(p, old, new)
#define gmp_add32(p, v)	     __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define gmp_add64(p, v)	     __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define gmp_or32(p, v)	     __atomic_fetch_or(p, v, __ATOMIC_SEQ_CST)
#define gmp_and32(p, v)	     __atomic_fetch_and(p, v, __ATOMIC_SEQ_CST)

#ifndef __aligned
#define __aligned(n) __attribute__((__aligned__(n)))
#endif

#endif /* __KERNEL__ */

/* Counts in a word that has one writer and any number of readers. */
static inline void gmp_count(__u64 *counter, __u64 n)
{
	gmp_store(counter, *counter + n);
}

#endif
