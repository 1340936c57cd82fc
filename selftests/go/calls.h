/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the tests of channels and locks, which run on the main thread and direct
 * others. A "call" is one library call made by a new goroutine or thread, so that a
 * test can see it block, act, and collect its result. A "crowd" is many of every kind.
 */
#ifndef CALLS_H
#define CALLS_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <gmpuser.h>
#include <kselftest_harness.h>

#include "testlib.h"

/* ASSERT for any thread: the harness's own would jump to another's stack. */
#define must(cond) ((cond) ? (void)0 : must_fail(__FILE__, __LINE__, #cond))

[[noreturn]] static inline void must_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: not true: %s\n", file, line, what);
	abort();
}

enum who {
	GOROUTINE,
	THREAD,
	LOCKED_GOROUTINE,
};

struct call {
	int (*fn)(struct call *call);
	void *object;
	long value;
	int64_t deadline; /* 0 becomes GMP_FOREVER */
	struct gmp_scope *scope;

	enum who who;
	struct gmp_task *task;
	pthread_t thread;
	atomic_ullong id;
	atomic_int tid;
	atomic_bool returned;
	int result;
};

static inline void *call_main(void *arg)
{
	struct call *call = arg;

	if (call->who == LOCKED_GOROUTINE)
		gmp_lock_thread();
	call->id = gmp_id();
	call->tid = gettid();
	call->result = call->fn(call);
	call->returned = true;
	return NULL;
}

static inline void call_start(struct call *call, enum who who)
{
	struct gmp_attr attr = { .scope = call->scope };

	call->who = who;
	call->deadline = call->deadline ?: GMP_FOREVER;
	if (who == THREAD)
		must(!pthread_create(&call->thread, NULL, call_main, call));
	else
		must(!gmp_spawn(&call->task, call_main, call, &attr));
}

/* Zeroes *@id if that goroutine is in a wait. */
static inline void clear_if_waiting(const struct gmp_info *info, void *id)
{
	if (info->id == *(uint64_t *)id && strncmp(info->state, "run", 3))
		*(uint64_t *)id = 0;
}

/* The library's waits use this operation. The locks of libc and the sanitizers use FUTEX_WAIT. */
static inline bool thread_is_waiting(int tid)
{
	char text[256], *at;

	if (t_read(text, sizeof(text), "/proc/self/task/%d/syscall", tid) <= 0 ||
	    strtol(text, &at, 10) != SYS_futex)
		return false;
	at = strchr(at + 1, ' '); /* past the address */
	return at && strtol(at, NULL, 16) == FUTEX_WAIT_BITSET_PRIVATE;
}

static inline bool call_is_waiting(struct call *call)
{
	uint64_t id = call->id;

	if (call->who != THREAD)
		return id && gmp_each(clear_if_waiting, &id) > 0 && !id;
	return call->tid && thread_is_waiting(call->tid);
}

/* Starts a call, and returns once it is queued. */
static inline void call_block(struct call *call, enum who who)
{
	call_start(call, who);
	must(t_eventually(call->returned || call_is_waiting(call)));
	must(!call->returned);
}

static inline int call_finish(struct call *call)
{
	if (call->who == THREAD) {
		must(!pthread_join(call->thread, NULL));
	} else {
		must(!gmp_join(call->task, NULL, t_deadline()));
		gmp_task_release(call->task);
	}
	return call->result;
}

static inline int call_run(struct call *call, enum who who)
{
	call_start(call, who);
	return call_finish(call);
}

/* Half are goroutines, a quarter threads, and a quarter goroutines locked to theirs. */
static inline enum who who_is(int n)
{
	return n % 2 ? n % 4 == 1 ? THREAD : LOCKED_GOROUTINE : GOROUTINE;
}

struct crowd {
	int n;
	struct call calls[16];
};

/* Starts @n calls of @fn on @object, whose values are 0 to @n - 1. */
static inline void crowd_start(struct crowd *crowd, int n, int (*fn)(struct call *), void *object)
{
	crowd->n = n;
	for (int i = 0; i < n; i++) {
		crowd->calls[i] = (struct call){ .fn = fn, .object = object, .value = i };
		call_start(&crowd->calls[i], who_is(i));
	}
}

/* Returns the sum of their results. */
static inline long crowd_finish(struct crowd *crowd)
{
	long sum = 0;

	for (int i = 0; i < crowd->n; i++)
		sum += call_finish(&crowd->calls[i]);
	return sum;
}

static inline long crowd_run(int n, int (*fn)(struct call *), void *object)
{
	struct crowd crowd;

	crowd_start(&crowd, n, fn, object);
	return crowd_finish(&crowd);
}

/* The rounds of a stress test: @n, times $GMP_STRESS for a longer hunt. */
static inline int rounds(int n)
{
	const char *factor = getenv("GMP_STRESS");

	return factor ? n * (int)strtol(factor, NULL, 10) : n;
}

/* A try, a deadline close enough to race with the other side, or none. */
static inline int64_t racy_deadline(uint64_t *seed)
{
	uint32_t dice = t_rand_below(seed, 4);

	if (dice < 2)
		return t_now() + t_rand_below(seed, 1U << t_rand_below(seed, 18));
	return dice == 2 ? GMP_NOWAIT : GMP_FOREVER;
}

/* Sometimes lets others run, or even sleeps. */
static inline void dawdle(uint64_t *seed)
{
	uint32_t dice = t_rand_below(seed, 16);

	if (!dice)
		gmp_sleep(t_rand_below(seed, 50 * T_USEC));
	else if (dice < 4)
		gmp_yield();
}

static inline struct gmp_chan *chan_of_long(size_t capacity)
{
	struct gmp_chan *chan = gmp_chan_new(sizeof(long), capacity);

	must(chan);
	return chan;
}

static inline int do_send(struct call *call)
{
	return gmp_chan_send_until(call->object, &call->value, call->deadline);
}

static inline int do_recv(struct call *call)
{
	return gmp_chan_recv_until(call->object, &call->value, call->deadline);
}

/* Tests of "running" get a runtime. Those of "waiter" also run once for each kind of waiter. */
#define RUNTIME_FIXTURE(name)                                         \
	FIXTURE_SETUP(name)                                           \
	{                                                             \
		ASSERT_EQ(gmp_start(NULL), 0);                        \
	}                                                             \
	FIXTURE_TEARDOWN(name)                                        \
	{                                                             \
		if (!_metadata->aborted)                              \
			EXPECT_EQ(gmp_stop(t_deadline(), stderr), 0); \
	}

FIXTURE_VARIANT(waiter)
{
	enum who who;
};

FIXTURE(running){};
FIXTURE(waiter){};
RUNTIME_FIXTURE(running)
RUNTIME_FIXTURE(waiter)

FIXTURE_VARIANT_ADD(waiter, goroutine){ GOROUTINE };
FIXTURE_VARIANT_ADD(waiter, thread){ THREAD };

#endif
