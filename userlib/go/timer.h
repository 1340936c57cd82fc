/* SPDX-License-Identifier: MIT */
/* Per-P timer heaps. Everything here is for use in the runtime. */
#ifndef GMP_TIMER_H
#define GMP_TIMER_H

#include <gmpsched/list.h>

#include "go/os.h"

#pragma GCC visibility push(hidden)

struct gmp_m;
struct gmp_p;

/* A node of a heap. Its owner sets @fire, zeroes @p, and serialises set and stop. */
struct gmp_alarm {
	/*
	 * Runs under the heap's lock, so it may take a channel's or a wait queue's
	 * but may not wake: it adds the waiters that it claims to @wake. Returns the
	 * time to fire again, or GMP_FOREVER.
	 */
	int64_t (*fire)(struct gmp_alarm *alarm, int64_t now, struct gmp_list *wake);
	struct gmp_p *p; /* whose heap it is in, or NULL */
	int64_t when;
	struct gmp_alarm **shelf; /* NULL in the heap proper */
	union {
		struct gmp_alarm *child;
		int64_t review; /* on a shelf: when to place it again */
	};
	struct gmp_alarm *next;
	struct gmp_alarm *prev; /* the previous sibling, or the parent of a first child */
};

/* Shelves are for alarms from 2^24 ns (17 ms) away, one for each power of two. */
#define GMP_SHELF_SHIFT 24
#define GMP_SHELVES	(63 - GMP_SHELF_SHIFT)

struct gmp_timers {
	struct gmp_lock lock;
	struct gmp_alarm *root;
	int64_t armed; /* when the backend will next raise GMP_EV_TIMER */
	int64_t now;   /* as of the last one */
	size_t heap_len;
	struct gmp_alarm *shelves[GMP_SHELVES]; /* rings, in order of review */
};

/* Starts an alarm that is in no heap. A plain thread must be visiting. */
void gmp_alarm_set(struct gmp_m *m, struct gmp_alarm *alarm, int64_t when);

/* Returns whether it was still pending. Either way @fire is not running, and will not. */
bool gmp_alarm_stop(struct gmp_alarm *alarm);

void gmp_timers_run(struct gmp_m *m, struct gmp_p *p);

/* Drops whatever is pending, for a runtime that starts or stops. */
void gmp_timers_reset(struct gmp_timers *timers);

#pragma GCC visibility pop

#endif
