/* SPDX-License-Identifier: MIT */
/*
 * What only some goroutines need: a name, a result, a permit, local storage. It
 * is allocated when first asked for, and is also the handle that others hold, so
 * that it can outlive the goroutine while the G is reused.
 */
#ifndef GMP_TASK_H
#define GMP_TASK_H

#include "go/wait.h"

#pragma GCC visibility push(hidden)

struct gmp_task {
	uint64_t refs;
	void *(*fn)(void *arg);
	void *result;
	struct gmp_local *locals; /* the goroutine's own */
	char name[GMP_NAME_MAX];  /* written by the goroutine, under a lock in task.c */

	struct gmp_lock lock;
	bool ended;
	bool permit;
	struct gmp_waitq joiners;
	struct gmp_waitq parked;
};

/* The calling goroutine's, which is made if need be. Returns 0 or -errno. */
int gmp_task_own(struct gmp_task **task);

/* local.c */
void gmp_locals_destroy(struct gmp_task *task);

#pragma GCC visibility pop

#endif
