/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Where runnable Gs go and the order in which an M looks for them: the part of
 * Go's proc.go that is the same for kernel Gs and for goroutines.
 *
 * The includer supplies struct gmp_lock, gmp_lock(), gmp_unlock() and
 * gmp_relax(). Functions that take a P are for the M that holds it. None of them
 * wakes anybody; shared.h says who must.
 *
 * Gs of normal priority use the Ps' queues. The others have a global queue each,
 * since their order is to hold across Ps.
 *
 * The module never runs this code on memory that a program can write.
 */
#ifndef GMPSCHED_WORK_H
#define GMPSCHED_WORK_H

#include <gmpsched/shared.h>

/* The global queue goes first once in this many turns, or busy Ps would starve it. */
#define GMP_GLOBAL_TURN 61

/* How many pauses a thief gives a P to run its own runnext. */
#define GMP_RUNNEXT_GRACE 32

/* For the rarer paths, so that the rest is small enough to compile into each switch. */
#define GMP_OUT_OF_LINE __attribute__((__noinline__, __unused__))

struct gmp_work {
	struct gmp_shared *shared;
	unsigned int nr_procs;

	struct gmp_lock lock __aligned(GMP_CACHE_LINE);
	struct gmp_fifo global[GMP_NR_PRIORITIES]; /* under lock */
};

static inline unsigned int gmp_work_nr_live(const struct gmp_work *w)
{
	return gmp_load(&w->shared->nr_live) ?: 1;
}

/* Publishes the global queues' lengths, and unlocks. */
static __always_inline void gmp_work_unlock(struct gmp_work *w)
{
	unsigned long high = w->global[GMP_PRIORITY_HIGH].len,
		      low = w->global[GMP_PRIORITY_LOW].len;
	struct gmp_shared *sh = w->shared;

	if (gmp_load(&sh->high_waits) != !!high)
		gmp_store(&sh->high_waits, !!high);
	gmp_store(&sh->nr_low, low);
	/* Pairs with gmp_work_waits(), which finds Gs that have left here on some P. */
	gmp_store_release(&sh->global_len, w->global[GMP_PRIORITY_NORMAL].len + high + low);
	gmp_unlock(&w->lock);
}

/* Anyone. Empties @batch onto a global queue. */
static inline void gmp_work_put_global(struct gmp_work *w, struct gmp_list *batch,
				       enum gmp_priority priority)
{
	gmp_lock(&w->lock);
	while (batch->len)
		gmp_fifo_put(&w->global[priority], gmp_list_pop(batch));
	gmp_work_unlock(w);
}

static GMP_OUT_OF_LINE void gmp_work_spill(struct gmp_work *w, struct gmp_p_shared *ps)
{
	gmp_lock(&w->lock);
	gmp_runq_spill(&ps->runq, &w->global[GMP_PRIORITY_NORMAL]);
	gmp_work_unlock(w);
}

/* Queues behind the P's other Gs. A full queue spills half to the global one. */
static inline void gmp_work_put(struct gmp_work *w, struct gmp_p_shared *ps, __u64 entry)
{
	while (!gmp_runq_room(&ps->runq))
		gmp_work_spill(w, ps);
	gmp_runq_put(&ps->runq, entry);
}

/* Queues ahead of the P's other Gs. Returns true if that pushed another G back. */
static inline bool gmp_work_put_next(struct gmp_work *w, struct gmp_p_shared *ps, __u64 entry)
{
	__u64 displaced = gmp_runq_swap_next(&ps->runq, entry);

	if (displaced)
		gmp_work_put(w, ps, displaced);
	return displaced;
}

/*
 * Moves this P's share of the global queue to the end of its own: @max at most, and @min if
 * that leaves half. By shares alone, the more Ps there were, the more often each would lock.
 */
static inline void gmp_work_refill(struct gmp_work *w, struct gmp_p_shared *ps, unsigned long min,
				   unsigned long max)
{
	struct gmp_fifo *global = &w->global[GMP_PRIORITY_NORMAL];
	unsigned long n, room = gmp_runq_room(&ps->runq);

	if (!gmp_load(&w->shared->global_len))
		return;
	max = max < room ? max : room;
	gmp_lock(&w->lock);
	min = min < global->len / 2 ? min : global->len / 2;
	n = global->len / gmp_work_nr_live(w) + 1;
	n = n < min ? min : n;
	for (n = n < max ? n : max; n && global->len; n--)
		gmp_runq_put(&ps->runq, gmp_runq_entry(gmp_fifo_get(global), false));
	gmp_work_unlock(w);
}

static GMP_OUT_OF_LINE struct gmp_link *gmp_work_get_global(struct gmp_work *w,
							    enum gmp_priority priority)
{
	struct gmp_link *g;

	if (!gmp_load(&w->shared->global_len))
		return NULL;
	gmp_lock(&w->lock);
	g = w->global[priority].len ? gmp_fifo_get(&w->global[priority]) : NULL;
	gmp_work_unlock(w);
	return g;
}

/* A G in runnext is about to run where its data is warm, unless its P is stuck. */
static inline struct gmp_link *gmp_work_steal_next(struct gmp_p_shared *victim)
{
	__u64 switches;
	int i;

	if (gmp_load(&victim->brisk) || !gmp_load(&victim->runq.next))
		return NULL;
	switches = gmp_load(&victim->switches);
	for (i = 0; i < GMP_RUNNEXT_GRACE; i++)
		gmp_relax();
	if (gmp_load(&victim->switches) != switches)
		return NULL;
	return gmp_runq_get_next(&victim->runq);
}

/* Half of the nearest queue that has anything: one pass for each distance that some P is at. */
static inline struct gmp_link *gmp_work_steal_queue(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_p_shared *all = w->shared->p, *end = all + w->nr_procs, *victim;
	unsigned int level, next;
	struct gmp_link *g;

	for (level = 0; level <= GMP_NR_LEVELS; level = next) {
		next = GMP_NR_LEVELS + 1;
		for (victim = ps; (victim = victim + 1 < end ? victim + 1 : all) != ps;) {
			unsigned int distance = gmp_p_distance(ps, victim);

			g = distance == level ? gmp_runq_steal(&ps->runq, &victim->runq) : NULL;
			if (g)
				return g;
			if (distance > level && distance < next)
				next = distance;
		}
	}
	return NULL;
}

/* For a P whose queue is empty. Another's runnext is the last resort. */
static inline struct gmp_link *gmp_work_steal(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_p_shared *all = w->shared->p;
	unsigned int i, n = w->nr_procs, self = (unsigned int)(ps - all);
	struct gmp_link *g = gmp_work_steal_queue(w, ps);

	for (i = 1; i < n && !g; i++)
		g = gmp_work_steal_next(&all[(self + i) % n]);
	if (g)
		gmp_count(&ps->steals, 1);
	return g;
}

/* A low G comes after the other Ps' Gs too. */
static GMP_OUT_OF_LINE struct gmp_link *gmp_work_get_more(struct gmp_work *w,
							  struct gmp_p_shared *ps)
{
	struct gmp_link *g;

	gmp_work_refill(w, ps, GMP_RUNQ_SLOTS / 8, GMP_RUNQ_SLOTS / 2);
	g = gmp_runq_get(&ps->runq);
	if (g || !gmp_load(&w->shared->nr_low))
		return g;
	return gmp_work_steal(w, ps) ?: gmp_work_get_global(w, GMP_PRIORITY_LOW);
}

/* The G whose turn it is, leaving runnext aside. */
static __always_inline struct gmp_link *gmp_work_get_oldest(struct gmp_work *w,
							    struct gmp_p_shared *ps)
{
	struct gmp_link *g;

	if (!ps->turns--) {
		ps->turns = GMP_GLOBAL_TURN - 1;
		g = gmp_work_get_global(w, GMP_PRIORITY_NORMAL);
		if (g)
			return g;
	}
	return gmp_runq_get(&ps->runq) ?: gmp_work_get_more(w, ps);
}

/*
 * The P's next G. Those that jump the queue, by priority or otherwise, share one
 * time slice, which the caller ends with gmp_work_end_slice().
 */
static __always_inline struct gmp_link *gmp_work_get(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_link *g = NULL;

	if (__builtin_expect(gmp_load(&w->shared->high_waits), 0))
		g = gmp_work_get_global(w, GMP_PRIORITY_HIGH);
	g = g ?: gmp_runq_get_next(&ps->runq);
	/* Depth first keeps queues short. Once one spills, newest first only starves the old. */
	if (!g &&
	    gmp_load(&w->shared->global_len) < gmp_load(&w->shared->nr_low) + GMP_RUNQ_SLOTS / 4)
		g = gmp_runq_get_nested(&ps->runq);
	return g ? g : gmp_work_get_oldest(w, ps);
}

/* Takes over the Gs of Ps that nobody is running. */
static inline void gmp_work_adopt(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_p_shared *other;
	struct gmp_link *g;

	for (other = w->shared->p; other < w->shared->p + w->nr_procs; other++) {
		while (other != ps && gmp_p_is_orphan(other) &&
		       (g = gmp_runq_get_next(&other->runq) ?: gmp_runq_get(&other->runq)))
			gmp_work_put(w, ps, gmp_runq_entry(g, false));
	}
}

/* Ageing. Returns the G that has been passed over for longest, which must run next; or NULL. */
static inline struct gmp_link *gmp_work_end_slice(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_link *g = NULL, *next;

	gmp_work_adopt(w, ps);
	gmp_work_refill(w, ps, 1, 1);
	if (!(++ps->slices % GMP_LOW_TURN) && gmp_load(&w->shared->nr_low))
		g = gmp_work_get_global(w, GMP_PRIORITY_LOW);
	g = g ?: gmp_runq_get(&ps->runq);
	next = gmp_runq_get_next(&ps->runq);
	if (g && next)
		gmp_work_put(w, ps, gmp_runq_entry(next, false));
	return g ?: next;
}

/*
 * May this M go looking? Not if half of the busy Ps already are. Unlike in Go, two always
 * may: the first may have yet to wake, for work that the second can have at once.
 */
static inline bool gmp_spin_begin(struct gmp_work *w, struct gmp_m_shared *ms)
{
	struct gmp_shared *sh = w->shared;
	__u32 others;

	if (ms->spinning)
		return true;
	others = gmp_load(&sh->nr_spinning);
	if (others > 1 && 2 * others + gmp_load(&sh->nr_wakeable) >= gmp_work_nr_live(w))
		return false;
	gmp_add32(&sh->nr_spinning, 1);
	ms->spinning = 1;
	return true;
}

/*
 * Producers woke nobody while this M was spinning. Returns true if it must now
 * wake a P in their place; an M that parks next need not, as parking looks again.
 */
static inline bool gmp_spin_end(struct gmp_work *w, struct gmp_m_shared *ms)
{
	if (!ms->spinning)
		return false;
	ms->spinning = 0;
	gmp_add32(&w->shared->nr_spinning, -1);
	gmp_fence_after_rmw();
	return gmp_wants_p(w->shared) && gmp_work_waits(w->shared, w->nr_procs);
}

#endif
