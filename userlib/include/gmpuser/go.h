/* SPDX-License-Identifier: MIT */
/* The runtime, and goroutines themselves. Include <gmpuser.h>. */
#ifndef GMPUSER_GO_H
#define GMPUSER_GO_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <gmpsched/priority.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef GMP_FOREVER
#define GMP_FOREVER INT64_MAX
#endif

/* The C library lets compilers keep errno's address across a call that changes thread. */
int *gmp_errno_location(void);
#undef errno
#define errno (*gmp_errno_location())

#define GMP_PIN_THREADS 1U /* keep each P's thread on one CPU; child processes inherit that */

/* Zero in a field means its default. The environment variable wins over the field. */
struct gmp_opts {
	unsigned int procs; /* GMP_MAXPROCS: goroutines running at once; default, usable CPUs */
	unsigned int max_threads; /* GMP_MAXTHREADS: default 10,000 */
	size_t stack_size;	  /* GMP_STACKSIZE: default 256 KiB, paid for by the page */
	int64_t slice_ns;	  /* default: the machine's policy, or 2 ms */
	uint64_t flags;		  /* GMP_PIN_THREADS */
	uint64_t reserved[8];
};

/*
 * Runs fn(arg) as a goroutine and returns when every goroutine has ended. @opts
 * may be NULL. -EBUSY if the runtime is running already; -EINVAL for a bad option
 * or GMP_ variable; -ENOMEM or -EAGAIN if memory or threads are short.
 */
int gmp_run(void (*fn)(void *), void *arg, const struct gmp_opts *opts);

/* The two halves of gmp_run(), for a program that has other uses for its main thread. */
int gmp_start(const struct gmp_opts *opts);

/*
 * Waits for every goroutine to end, and stops the runtime. Past the deadline it
 * lists those that remain on @stragglers, unless that is NULL, leaves the runtime
 * running and returns -ETIMEDOUT. -EDEADLK from a goroutine; -EBUSY while another
 * thread is stopping it; -ESRCH if it is not running.
 */
int gmp_stop(int64_t deadline, FILE *stragglers);

/*
 * Changes how many goroutines run at once; 0 goes back to following the affinity
 * mask and the cgroup's cpu.max. -ERANGE above the machine's CPUs, 8 and the
 * number at the start, whichever is most.
 */
int gmp_set_procs(unsigned int procs);
int gmp_get_procs(void);

/* "kernel" or "embedded": the one in use, or else the one that gmp_start() would try. */
const char *gmp_backend(void);
/* Why that one, as a phrase for people. */
const char *gmp_backend_reason(void);

/* From a goroutine or any other thread. -ESRCH if the runtime is not running; -ENOMEM. */
int gmp_go(void (*fn)(void *), void *arg);

/* Lets other goroutines run. */
void gmp_yield(void);

/* Never returns early, except with -ECANCELED. */
int gmp_sleep(int64_t ns);
int gmp_sleep_until(int64_t deadline);

/* CLOCK_MONOTONIC, in nanoseconds. */
int64_t gmp_now(void);

/* Between these the goroutine keeps its thread, and no other runs there. They nest. */
void gmp_lock_thread(void);
void gmp_unlock_thread(void);

/* The calling goroutine's number, from 1 and never reused; 0 on a plain thread. */
uint64_t gmp_id(void);

/*
 * Scopes: cancelling a tree of goroutines. A goroutine starts in its creator's
 * scope unless told otherwise. Once that scope or one above it is cancelled, its
 * cancellable waits end with -ECANCELED.
 */
struct gmp_scope;

/* A new scope inside the caller's own, or NULL. */
struct gmp_scope *gmp_scope_new(void);
int gmp_scope_cancel(struct gmp_scope *scope);
/* Gives up the handle. Goroutines in the scope carry on. */
void gmp_scope_free(struct gmp_scope *scope);
/* -ECANCELED if the caller's scope is cancelled, else 0. */
int gmp_cancelled(void);

/* Tasks: handles on goroutines. A handle is good until released, even if its goroutine ends. */
struct gmp_task;

#define GMP_NAME_MAX	  48 /* with the NUL; longer names are cut short */
#define GMP_SHIELDED	  1U /* in no scope, whatever its creator is in; leave scope NULL */
#define GMP_WITH_PRIORITY 2U /* of the priority given, whatever its creator's is */

/* Zero in a field means its default. */
struct gmp_attr {
	const char *name;  /* copied */
	size_t stack_size; /* rounded up to a power of two, 16 KiB to 1 GiB */
	struct gmp_scope *scope;
	uint64_t flags;	   /* GMP_SHIELDED, GMP_WITH_PRIORITY */
	uint64_t priority; /* enum gmp_priority; any but normal implies GMP_WITH_PRIORITY */
	uint64_t reserved[3];
};

/* gmp_go() with attributes and a result. @task and @attr may be NULL. */
int gmp_spawn(struct gmp_task **task, void *(*fn)(void *), void *arg, const struct gmp_attr *attr);

/*
 * Waits for the goroutine to end, and stores what it returned unless @result is
 * NULL. Any number may join it. -ETIMEDOUT, -ECANCELED; -EDEADLK for oneself.
 */
int gmp_join(struct gmp_task *task, void **result, int64_t deadline);

/* A new handle on the caller; NULL on a plain thread, or if memory is short. */
struct gmp_task *gmp_self(void);
void gmp_task_release(struct gmp_task *task);

/*
 * gmp_park() waits for a gmp_ready() on the calling goroutine. One that comes
 * first is remembered, but several count as one. -EPERM on a plain thread.
 */
int gmp_park(int64_t deadline);
int gmp_ready(struct gmp_task *task);

/*
 * The calling goroutine's priority, which those that it starts inherit. Higher ones
 * run first, but none starves. -EPERM on a plain thread; -EINVAL.
 */
int gmp_set_priority(enum gmp_priority priority);
enum gmp_priority gmp_get_priority(void);

/* The calling goroutine's name; "" if it has none. Setting it gives -EPERM on a plain thread. */
int gmp_set_name(const char *name);
const char *gmp_name(void);

/*
 * Goroutine-local storage. A key is any object of this type, which must outlive
 * the values stored under it. When a goroutine ends, @destroy runs on its value.
 */
struct gmp_key {
	void (*destroy)(void *value);
};

int gmp_local_set(const struct gmp_key *key, void *value);
void *gmp_local_get(const struct gmp_key *key);

#ifdef __cplusplus
}
#endif

#endif
