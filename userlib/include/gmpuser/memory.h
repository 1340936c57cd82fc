/* SPDX-License-Identifier: MIT */
/* Small objects, and stopping the world for a collector or a snapshot. Include <gmpuser.h>. */
#ifndef GMPUSER_MEMORY_H
#define GMPUSER_MEMORY_H

#include <gmpuser/go.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GMP_SMALL_MAX 1024

/*
 * As malloc() and free(), with which they must not be mixed. Up to GMP_SMALL_MAX
 * bytes come from the calling goroutine's P, with no lock or atomic operation. They
 * work on any thread, with or without a runtime, and leave errno alone.
 */
void *gmp_alloc(size_t size) __attribute__((__malloc__, __alloc_size__(1)));
void gmp_free(void *object);

/*
 * Returns once no other goroutine runs its own code; none will before the caller's
 * gmp_world_start(). No system call is interrupted. Meanwhile the caller must not
 * wait for a goroutine, or for a lock that one may hold, such as malloc's.
 *
 * -ETIMEDOUT, with the world running; -EDEADLK if the caller has stopped it;
 * -EOPNOTSUPP without the module. Starting gives -EPERM to any other caller.
 */
int gmp_world_stop(int64_t deadline);
int gmp_world_start(void);

/*
 * For the caller that has stopped the world. Calls @visit for each range of memory
 * that holds the stack, registers or argument of goroutine @id, its own included. A
 * range is good until @visit returns. Returns the number of goroutines.
 */
long gmp_world_walk(void (*visit)(uint64_t id, const void *start, size_t size, void *arg),
		    void *arg);

#ifdef __cplusplus
}
#endif

#endif
