/* SPDX-License-Identifier: MIT */
/*
 * Wait groups and locks. Include <gmpuser.h>; docs/channels.md is the manual.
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

#ifdef __cplusplus
}
#endif

#endif
