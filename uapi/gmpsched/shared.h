/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The part of a scheduler that its Ms and the module both use.
 *
 * For kernel Gs it is private kernel memory. For goroutines it is mapped into
 * the program, and the module treats every word as a hint: a program that
 * scribbles here misschedules itself and nobody else. The P status that counts
 * is never here.
 *
 * No lost wake-ups: a producer publishes its G, fences, and wakes a P if
 * gmp_wants_p(). Whoever lets go of a P or stops spinning publishes that,
 * fences, and asks gmp_work_waits().
 */
#ifndef GMPSCHED_SHARED_H
#define GMPSCHED_SHARED_H

#include <gmpsched/runq.h>

#define GMP_CACHE_LINE 64

/* A P with this many Gs queued wants help, and a faster clock. */
#define GMP_BACKLOG 64

/* What an M must see to between Gs. It clears a bit before it acts on it. */
#define GMP_EV_TIMER (1U << 0) /* the P's deadline has passed */
#define GMP_EV_POLL  (1U << 1) /* the P's epoll set is ready */
#define GMP_EV_SLICE (1U << 2) /* a time slice is over and others wait */
#define GMP_EV_WORK  (GMP_EV_TIMER | GMP_EV_POLL)

struct gmp_p_shared {
	/* Written by the module. */
	__u32 events; /* GMP_EV_* */
	__u32 status; /* a copy, for display */
	__u32 brisk;  /* Gs switch so often that runnext would run before a thief arrived */

	/* Written by the M that holds the P. */
	__u64 switches __aligned(GMP_CACHE_LINE); /* Gs started or resumed */
	__u64 completed;
	__u64 steals;
	__u32 turns; /* until the global queue's next turn */
	__u32 pad;
	struct gmp_runq runq;
} __aligned(GMP_CACHE_LINE);

/*
 * An M can block at any instruction, also halfway through a queue operation, so
 * its P is taken only while @in_g is set. To use its P an M clears @in_g and then
 * reads @p. The module changes @p only on the M's own CPU or while it is parked,
 * so a compiler barrier orders the two.
 */
struct gmp_m_shared {
	__u32 in_g;	/* in a G's own code, as opposed to the runtime */
	__u32 p;	/* one more than the number of the P it holds; 0 for none */
	__u32 spinning; /* counted in nr_spinning */
	__u32 preempt;	/* the signal on its way is the module's */
} __aligned(GMP_CACHE_LINE);

struct gmp_shared {
	__u32 nr_wakeable; /* Ps that are idle or in syscall */
	__u32 nr_spinning; /* Ms that hold a P and are looking for work */
	__u32 nr_ready;	   /* Ms that have a G of their own and wait for a P */
	__u64 refused;	   /* state changes that no graph allows */

	__u64 global_len __aligned(GMP_CACHE_LINE);

	struct gmp_p_shared p[];
};

static inline bool gmp_wants_p(const struct gmp_shared *sh)
{
	return gmp_load(&sh->nr_wakeable) && !gmp_load(&sh->nr_spinning);
}

/* Does @ps hold anything that another M should come for? */
static inline bool gmp_p_offers_work(const struct gmp_p_shared *ps)
{
	/* runnext first: a G that is displaced from it goes to the slots. */
	return (!gmp_load(&ps->brisk) && gmp_load_acquire(&ps->runq.next)) ||
	       gmp_runq_len(&ps->runq) || gmp_load(&ps->events) & GMP_EV_WORK;
}

static inline bool gmp_work_waits(const struct gmp_shared *sh, unsigned int nr_procs)
{
	unsigned int i;

	/* The global queue first: Gs leave it for the Ps with no wake-up to follow. */
	if (gmp_load_acquire(&sh->global_len))
		return true;
	for (i = 0; i < nr_procs; i++)
		if (gmp_p_offers_work(&sh->p[i]))
			return true;
	return false;
}

#endif
