/* SPDX-License-Identifier: MIT */
/*
 * What the runtime may use between gmp_enter() and gmp_leave(). There it must not
 * call malloc, stdio or the loader, whose locks a parked goroutine may hold.
 */
#ifndef GMP_OS_H
#define GMP_OS_H

#include <pthread.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <gmpsched/atomic.h>
#include <gmpuser/chan.h>
#include <gmpuser/debug.h>
#include <gmpuser/memory.h>

#pragma GCC visibility push(hidden)

#define likely(x)			__builtin_expect(!!(x), 1)
#define unlikely(x)			__builtin_expect(!!(x), 0)
#define noinline			__attribute__((__noinline__))
#define __cold				__attribute__((__cold__))
#define __printf(fmt, args)		__attribute__((__format__(__printf__, fmt, args)))
#define barrier()			__atomic_signal_fence(__ATOMIC_SEQ_CST)
#define gmp_prefetch(address)		__builtin_prefetch(address, 1)
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define ARRAY_SIZE(a)			(sizeof(a) / sizeof((a)[0]))

#define NSEC_PER_USEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC  1000000000LL

/* An unordered list of structures that have the members next and prevp. */
#define gmp_chain_add(head, node)                            \
	({                                                   \
		typeof(node) __node = (node);                \
		__node->prevp = (head);                      \
		__node->next = *__node->prevp;               \
		if (__node->next)                            \
			__node->next->prevp = &__node->next; \
		*__node->prevp = __node;                     \
	})

#define gmp_chain_remove(node)                               \
	({                                                   \
		typeof(node) __node = (node);                \
		*__node->prevp = __node->next;               \
		if (__node->next)                            \
			__node->next->prevp = __node->prevp; \
	})

/* A system call that returns -errno, leaves errno alone, and is no cancellation point. */
long gmp_sys6(long nr, long a, long b, long c, long d, long e, long f);
#define gmp_sys_(nr, a, b, c, d, e, f, ...) \
	gmp_sys6(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define gmp_sys(...) gmp_sys_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* mmap() that returns NULL on failure and leaves errno alone. */
void *gmp_map(size_t size, int flags, int fd, uint64_t offset);

/* Moves a new descriptor above 2, where a daemon's dup2() cannot hit it. Passes -errno through. */
int gmp_fd_aside(long fd);

/* Starts a thread that takes no signal. Returns 0 or -errno. Not in the runtime. */
int gmp_thread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*fn)(void *),
		      void *arg);

/* Reads a small file as a string, which is empty on failure. */
bool gmp_read_text(const char *path, char *text, size_t size);

/* Nanoseconds until @deadline, or 0. */
static inline int64_t gmp_time_left(int64_t deadline)
{
	int64_t now = gmp_now();

	return deadline > now ? deadline - now : 0;
}

static inline bool gmp_expired(int64_t deadline)
{
	return deadline != GMP_FOREVER && (deadline <= GMP_NOWAIT || deadline <= gmp_now());
}

static inline int64_t gmp_earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* The deadline @ns from now. */
static inline int64_t gmp_after(int64_t ns)
{
	int64_t deadline;

	return ckd_add(&deadline, gmp_now(), ns) ? GMP_FOREVER : deadline;
}

/* A linear congruential generator, of which only the high half is good enough to use. */
static inline size_t gmp_random_below(size_t bound)
{
	static thread_local uint64_t state;

	if (unlikely(!state))
		state = (uintptr_t)&state ^ (uint64_t)gmp_now();
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * bound >> 32;
}

/* Sleeps while *@word is @value. Returns false once @deadline has passed. */
bool gmp_futex_wait(uint32_t *word, uint32_t value, int64_t deadline);
void gmp_futex_wake(uint32_t *word);

/* One line on standard error, without stdio's locks. */
void gmp_warn(const char *fmt, ...) __cold __printf(1, 2);
#define gmp_fatal(...) (gmp_warn(__VA_ARGS__), __builtin_abort())

static inline void gmp_relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#else
	gmp_fence(); /* the nearest to a pause that needs no assembly */
#endif
}

static inline void gmp_pause(unsigned int times)
{
	while (times--)
		gmp_relax();
}

/* One round of waiting for a thread that is a few instructions from done, unless descheduled. */
void gmp_backoff(unsigned int *round);

/*
 * Held only in the runtime, where nothing preempts or parks the holder. Release
 * is one store, so the lock's memory may be freed by the next to take it.
 */
struct gmp_lock {
	uint32_t held;
};

void gmp_lock_slow(struct gmp_lock *lock);

static inline void gmp_lock(struct gmp_lock *lock)
{
	if (unlikely(__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE)))
		gmp_lock_slow(lock);
}

static inline void gmp_unlock(struct gmp_lock *lock)
{
	gmp_store_release(&lock->held, 0);
}

/* The tests' copy of the library dawdles at these points, and fails where it must cope. */
#ifdef GMP_CHAOS
void gmp_chaos(void);
bool gmp_chaos_fail(void);
#else
static inline void gmp_chaos(void)
{
}

static inline bool gmp_chaos_fail(void)
{
	return false;
}
#endif

#pragma GCC visibility pop

#endif
