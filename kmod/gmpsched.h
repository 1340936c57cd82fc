/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For other modules: run functions as Gs on the root scheduler.
 *
 * A G runs in process context on a kthread pinned to some CPU. It may sleep, and
 * when it does the Gs behind it move to another thread at once.
 */
#ifndef GMP_GMPSCHED_H
#define GMP_GMPSCHED_H

#include <linux/types.h>

/* Gs that are waited for together. Destroy yours before your module unloads. */
struct gmp_group;

/* May sleep. Returns an ERR_PTR() on failure. */
struct gmp_group *gmp_group_create(void);

/* Runs fn(arg) as a G. From any context that @gfp suits. Returns 0 or -ENOMEM. */
int gmp_group_go(struct gmp_group *group, void (*fn)(void *arg), void *arg, gfp_t gfp);

/* Sleeps until every G of the group, and every G that those add to it, has returned. */
void gmp_group_wait(struct gmp_group *group);

/* Waits as gmp_group_wait(), then frees the group. */
void gmp_group_destroy(struct gmp_group *group);

#endif
