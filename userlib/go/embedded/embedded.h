/* SPDX-License-Identifier: MIT */
/*
 * The embedded backend: the module's job, done with futexes and a monitor.
 *
 * It cannot see a thread block or stop one that overruns. So it looks now and
 * then, and takes the P from a thread that is stuck in one G either way; that
 * thread runs on without it, under Linux's own time slices.
 *
 * L: gmp_em.lock.  K: the keeper, which is also the monitor.
 */
#ifndef GMP_EMBEDDED_H
#define GMP_EMBEDDED_H

#include <time.h>

#include "go/runtime.h"

#pragma GCC visibility push(hidden)

struct gmp_em_m {
	struct gmp_em_m *next, **prevp; /* L: among the spares, or next among unused records */
	struct gmp_em_p *p;		/* L: the P it holds */
	uint32_t parked;		/* futex; written under L */
	bool is_new;			/* L: has not parked yet */
	pid_t tid;
	clockid_t cpu_clock;
};

struct gmp_em_p {
	struct gmp_em_m *m; /* L: NULL if idle */
	int64_t deadline;   /* L */
	int epoll_fd;	    /* set once; or -1 */
	bool watched;	    /* L: the monitor will hear of the set's next event */

	/* K: what the last look found. */
	const struct gmp_em_m *seen_m;
	uint64_t seen_switches;
	int64_t seen_cpu;    /* its M's CPU time; 0 unless work was waiting */
	int64_t g_began;     /* in that CPU time */
	int64_t slice_began; /* 0 unless work was waiting */
};

struct gmp_embedded {
	struct gmp_shared *shared;
	struct gmp_em_p *p;
	struct gmp_em_m *m;
	size_t size; /* of the one mapping that holds all three */
	int64_t slice_ns;
	int epoll_fd, timer_fd; /* what the monitor sleeps on */

	struct gmp_lock lock __aligned(GMP_CACHE_LINE);
	struct gmp_em_m *spares;	       /* L: warmest first */
	struct gmp_em_m *unused;	       /* L */
	unsigned int nr_records;	       /* L: how much of m[] has been used */
	unsigned int nr_ms, nr_new, nr_spares; /* L */
	bool dismissed, poked;		       /* L */
	int64_t next_look;		       /* L: GMP_FOREVER while every P is idle */
	int64_t alarm;			       /* L: when the monitor next wakes */
};

extern struct gmp_embedded gmp_em;

static inline struct gmp_p_shared *gmp_em_shared(const struct gmp_em_p *p)
{
	return &gmp_em.shared->p[p - gmp_em.p];
}

/* handoff.c, all under the lock */
void gmp_em_dispatch_unlock(struct gmp_em_p *near);
bool gmp_em_retake(struct gmp_em_p *p);
bool gmp_em_wants_m(void);

/* monitor.c */
int gmp_monitor_open(void);
void gmp_monitor_close(void);
void gmp_monitor_check(void);
void gmp_monitor_wake_by(int64_t deadline); /* under the lock */
void gmp_monitor_p_started(void);	    /* under the lock */
void gmp_monitor_rewatch(void);		    /* under the lock */
bool gmp_monitor_keep(int64_t deadline, bool failed);
void gmp_monitor_poke(void);
void gmp_monitor_arm(struct gmp_p *p, int64_t deadline);
int gmp_monitor_watch(struct gmp_p *p, int epoll_fd);
bool gmp_monitor_self_poll(struct gmp_p *p);

#pragma GCC visibility pop

#endif
