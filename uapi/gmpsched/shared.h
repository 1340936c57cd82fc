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

#include <gmpsched/priority.h>
#include <gmpsched/runq.h>

#define GMP_CACHE_LINE 64

/* A P with this many Gs queued wants help, and a faster clock. */
#define GMP_BACKLOG 64

/* While better work keeps a P busy, one low G runs in this many time slices. */
#define GMP_LOW_TURN 4

/* What an M must see to between Gs. It clears a bit before it acts on it. */
#define GMP_EV_TIMER  (1U << 0) /* the P's deadline has passed */
#define GMP_EV_POLL   (1U << 1) /* the P's epoll set is ready */
#define GMP_EV_SLICE  (1U << 2) /* a time slice is over and others wait */
#define GMP_EV_GLOBAL (1U << 3) /* the global queue should have the next turn */
#define GMP_EV_WORK   (GMP_EV_TIMER | GMP_EV_POLL)

/* The wait from runnable to running is timed for one G in this many, in powers of two. */
#define GMP_PROBE_EVERY	    61
#define GMP_LATENCY_BUCKETS 32

/* What CPUs can share, nearest first. */
enum gmp_level {
	GMP_LEVEL_CORE,
	GMP_LEVEL_CLUSTER,
	GMP_LEVEL_CACHE,
	GMP_LEVEL_NODE,
	GMP_NR_LEVELS
};

struct gmp_p_shared {
	/* Written by the module. */
	__u32 events;  /* GMP_EV_* */
	__u32 status;  /* a copy, for display */
	__u32 brisk;   /* Gs switch so often that runnext would run before a thief arrived */
	__u32 retired; /* it is dead, or will be when its M lets go */
	__u64 handoffs;
	__u64 preempts;
	__u64 busy_ns;		    /* in status running, not counting the present spell */
	__u64 busy_since;	    /* CLOCK_MONOTONIC, or 0 if it is not running */
	__u32 away;		    /* Linux has given its M's CPU to another thread */
	__u32 crowded;		    /* and has not left the M alone there since */
	__u16 place[GMP_NR_LEVELS]; /* equal where two Ps' CPUs share that level */

	/* Written by the M that holds the P. */
	__u64 switches __aligned(GMP_CACHE_LINE); /* Gs started or resumed */
	__u64 completed;
	__u64 steals;
	__u32 turns;  /* until the global queue's next turn */
	__u32 slices; /* that have ended */
	struct gmp_runq runq;
	__u64 latency_sum;
	__u64 latency[GMP_LATENCY_BUCKETS];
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
	__u32 priority; /* of its G: enum gmp_priority */
} __aligned(GMP_CACHE_LINE);

#define GMP_OBSERVE_TRACE (1U << 0) /* see <gmpsched/trace.h> */

struct gmp_shared {
	__u32 nr_wakeable; /* Ps that are idle or in syscall */
	__u32 nr_spinning; /* Ms that hold a P and are looking for work */
	__u32 nr_ready;	   /* Ms that have a G of their own and wait for a P */
	__u32 nr_live;	   /* Ps that are not retired */
	__u64 refused;	   /* state changes that no graph allows */

	__u64 global_len __aligned(GMP_CACHE_LINE); /* of all priorities */
	__u64 nr_low;

	/* Read at every switch, and seldom written. */
	__u32 observe __aligned(GMP_CACHE_LINE); /* nonzero: a switch takes the slow path */
	__u32 high_waits;
	__u32 stopping;		     /* the world is being stopped: Ms should let go of their Ps */
	__u32 spin_ns, steal_gap_ns; /* from the policy */

	struct gmp_p_shared p[];
};

/* For the M that holds the P. */
static inline void gmp_latency_add(struct gmp_p_shared *ps, __s64 ns)
{
	unsigned int bucket = ns > 1 ? 63 - __builtin_clzll(ns) : 0;

	gmp_count(&ps->latency[bucket < GMP_LATENCY_BUCKETS ? bucket : GMP_LATENCY_BUCKETS - 1], 1);
	gmp_count(&ps->latency_sum, ns > 0 ? ns : 0);
}

static inline __u64 gmp_p_busy_ns(const struct gmp_p_shared *ps, __u64 now)
{
	/* Pairs with gmp_p_busy_end(): a spell may be missed briefly, but never counted twice. */
	__u64 busy = gmp_load_acquire(&ps->busy_ns), since = gmp_load(&ps->busy_since);

	return since && since < now ? busy + (now - since) : busy;
}

/* Just before the P leaves status running, while it is still ours. */
static inline void gmp_p_busy_end(struct gmp_p_shared *ps, __u64 now)
{
	__u64 busy = gmp_p_busy_ns(ps, now);

	gmp_store(&ps->busy_since, 0);
	gmp_store_release(&ps->busy_ns, busy);
}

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

static inline void gmp_p_set_retired(struct gmp_p_shared *ps, bool retired)
{
	gmp_store(&ps->retired, retired);
	if (retired)
		gmp_or32(&ps->events, GMP_EV_SLICE); /* so that its M looks */
}

/* Nobody is seeing to this P's work. It goes to thieves or, if all are busy, at a slice's end. */
static inline bool gmp_p_is_orphan(const struct gmp_p_shared *ps)
{
	return gmp_load(&ps->retired) || gmp_load(&ps->away);
}

static inline bool gmp_orphans_wait(const struct gmp_shared *sh, unsigned int nr_procs)
{
	unsigned int i;

	for (i = 0; i < nr_procs; i++)
		if (gmp_p_is_orphan(&sh->p[i]) && gmp_p_offers_work(&sh->p[i]))
			return true;
	return false;
}

/* The first level that two Ps share, or GMP_NR_LEVELS. */
static inline unsigned int gmp_p_distance(const struct gmp_p_shared *a,
					  const struct gmp_p_shared *b)
{
	unsigned int level = 0;

	while (level < GMP_NR_LEVELS && gmp_load(&a->place[level]) != gmp_load(&b->place[level]))
		level++;
	return level;
}

static inline bool gmp_any_p_offers_work(const struct gmp_shared *sh, unsigned int nr_procs)
{
	unsigned int i;

	for (i = 0; i < nr_procs; i++)
		if (gmp_p_offers_work(&sh->p[i]))
			return true;
	return false;
}

/* Is there work that is not of low priority? A hint: it orders nothing. */
static inline bool gmp_better_work_waits(const struct gmp_shared *sh, unsigned int nr_procs)
{
	return gmp_any_p_offers_work(sh, nr_procs) ||
	       gmp_load(&sh->global_len) > gmp_load(&sh->nr_low);
}

static inline bool gmp_work_waits(const struct gmp_shared *sh, unsigned int nr_procs)
{
	/* The global queue first: Gs leave it for the Ps with no wake-up to follow. */
	return gmp_load_acquire(&sh->global_len) || gmp_any_p_offers_work(sh, nr_procs);
}

#endif
