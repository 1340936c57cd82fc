/* SPDX-License-Identifier: MIT */
/*
 * The seam under the runtime: whoever decides which thread holds a P. Both sides
 * speak through struct gmp_shared, by the rules of <gmpsched/shared.h>, and
 * <gmpsched/go.h> gives the meaning of each call.
 */
#ifndef GMP_BACKEND_H
#define GMP_BACKEND_H

#include <gmpsched/go.h>

#include "go/os.h"

#pragma GCC visibility push(hidden)

struct gmp_m;
struct gmp_p;

struct gmp_backend {
	const char *name;

	/* Provides the shared memory, with room for opts->procs Ps, @nr_live of them idle. */
	int (*open)(const struct gmp_opts *opts, unsigned int nr_live, struct gmp_shared **shared);
	/* Every M has detached; or, if @forked, they belong to the parent. */
	void (*close)(bool forked);

	/* On the M's own thread. attach returns its id. */
	int (*attach)(struct gmp_m *m);
	void (*detach)(struct gmp_m *m);
	int (*park)(struct gmp_m *m);
	void (*yield)(struct gmp_m *m, bool preempted);
	/* Only a backend that sets GMP_OBSERVE_TRACE has this. */
	void (*flush)(void);
	/* Optional. @m is about to block in its G, should that be news. */
	void (*will_block)(struct gmp_m *m);
	/* Optional. Should an M that has run dry poll @p's set, rather than wait to be told? */
	bool (*self_poll)(struct gmp_p *p);

	/* On any thread. */
	void (*wake)(void);
	void (*poke)(void);
	void (*resize)(unsigned int nr_live);
	void (*arm)(struct gmp_p *p, int64_t deadline);
	int (*watch)(struct gmp_p *p, int epoll_fd);

	/* Optional, all three: stopping the world. */
	int (*stop)(int64_t deadline);
	void (*start)(void);
	int (*regs)(struct gmp_go_regs *regs);

	/* On the keeper. keep returns true if another M is wanted. */
	bool (*keep)(int64_t deadline, bool failed);
	void (*dismiss)(void);

	/* @size bytes of stack slots, or NULL. Undone by munmap(). */
	void *(*map_stacks)(unsigned int order, size_t size);
	/* Optional. Before a slot's first use: makes its guard fault. */
	int (*guard)(void *slot, size_t size);
};

extern const struct gmp_backend gmp_kernel_backend, gmp_embedded_backend;

/* Chooses gmp_rt.backend and opens it. A failure is explained on standard error. */
int gmp_backend_open(unsigned int nr_live, struct gmp_shared **shared);

#pragma GCC visibility pop

#endif
