/* SPDX-License-Identifier: MIT */
/*
 * How another process finds a program's goroutines, with no help from it.
 *
 * An ELF note, which survives static linking and strip, holds the distance from
 * its own contents to a struct gmp_debugger, as a 32-bit integer. That gives the
 * offset of each field, so the reader need not be built with the same library.
 * The note's type is the version, and changes when a field changes its meaning.
 */
#ifndef GMP_DEBUGGER_H
#define GMP_DEBUGGER_H

#include <stdint.h>

#define GMP_DEBUGGER_NOTE    "gmpuser"
#define GMP_DEBUGGER_VERSION 1

/* Each pool is a list of chunks, and each chunk an array of Gs. */
struct gmp_pool_layout {
	const void *pools;
	uint32_t nr_pools, pool_size, pool_newest;
	uint32_t chunk_older, chunk_nr_gs, chunk_gs;
	const struct gmp_debugger *debugger; /* draws it into a static link */
};

struct gmp_task_layout {
	uint32_t fn, name;
};

struct gmp_debugger {
	const struct gmp_pool_layout *pool;
	const struct gmp_task_layout *task;
	const void *ms;	       /* where the pointer to the first M is */
	const void *outermost; /* the function at the bottom of every goroutine's stack */
	uint32_t g_size, g_id, g_status, g_reason, g_fn, g_task;
	uint32_t g_flags; /* a byte, whose lowest bit says that it has started */
	uint32_t g_origin, g_sp, g_stack;
	uint32_t stack_origin, stack_born;
	uint32_t m_next, m_curg, m_tid;
};

#pragma GCC visibility push(hidden)

extern const struct gmp_debugger gmp_debugger;
extern const struct gmp_pool_layout gmp_pool_layout;
extern const struct gmp_task_layout gmp_task_layout;

#pragma GCC visibility pop

#endif
