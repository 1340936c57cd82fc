/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Where runnable Gs go and the order in which an M looks for them: the part of
 * Go's proc.go that is the same for kernel Gs and for goroutines.
 *
 * The includer supplies struct gmp_lock, gmp_lock(), gmp_unlock() and
 * gmp_relax(). Functions that take a P are for the M that holds it. None of them
 * wakes anybody; shared.h says who must.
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

struct gmp_work {
	struct gmp_shared *shared;
	unsigned int nr_procs;

	struct gmp_lock lock __aligned(GMP_CACHE_LINE);
	struct gmp_list global; /* under lock; its length is published in shared */
};

static inline unsigned int gmp_work_nr_live(const struct gmp_work *w)
{
	return gmp_load(&w->shared->nr_live) ?: 1;
}

/* Anyone. Empties @batch onto the global queue. */
static inline void gmp_work_put_global(struct gmp_work *w, struct gmp_list *batch)
{
	gmp_lock(&w->lock);
	gmp_list_splice(&w->global, batch);
	gmp_store(&w->shared->global_len, w->global.len);
	gmp_unlock(&w->lock);
}

/* Queues behind the P's other Gs. A full queue spills half to the global one. */
static inline void gmp_work_put(struct gmp_work *w, struct gmp_p_shared *ps, __u64 entry)
{
	while (!gmp_runq_put(&ps->runq, entry)) {
		struct gmp_list batch = { NULL, NULL, 0 };

		gmp_runq_spill(&ps->runq, &batch);
		gmp_work_put_global(w, &batch);
	}
}

/* Queues ahead of the P's other Gs. Returns true if that pushed another G back. */
static inline bool gmp_work_put_next(struct gmp_work *w, struct gmp_p_shared *ps, __u64 entry)
{
	__u64 displaced = gmp_runq_swap_next(&ps->runq, entry);

	if (displaced)
		gmp_work_put(w, ps, displaced);
	return displaced;
}

/* Moves this P's share of the global queue, @max at most, to the end of its own. */
static inline void gmp_work_refill(struct gmp_work *w, struct gmp_p_shared *ps, unsigned long max)
{
	unsigned long n;

	if (!gmp_load(&w->shared->global_len))
		return;
	gmp_lock(&w->lock);
	n = w->global.len / gmp_work_nr_live(w) + 1;
	for (n = n < max ? n : max; n && w->global.len; n--) {
		struct gmp_link *g = gmp_list_pop(&w->global);

		if (!gmp_runq_put(&ps->runq, gmp_runq_entry(g, false))) {
			gmp_list_push(&w->global, g);
			break;
		}
	}
	/* Pairs with gmp_work_waits(), which finds these Gs in one queue or the other. */
	gmp_store_release(&w->shared->global_len, w->global.len);
	gmp_unlock(&w->lock);
}

static inline struct gmp_link *gmp_work_get_global(struct gmp_work *w)
{
	struct gmp_link *g;

	if (!gmp_load(&w->shared->global_len))
		return NULL;
	gmp_lock(&w->lock);
	g = gmp_list_pop(&w->global);
	gmp_store(&w->shared->global_len, w->global.len);
	gmp_unlock(&w->lock);
	return g;
}

/* The G whose turn it is, leaving runnext aside. */
static inline struct gmp_link *gmp_work_get_oldest(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_link *g;

	if (!ps->turns--) {
		ps->turns = GMP_GLOBAL_TURN - 1;
		g = gmp_work_get_global(w);
		if (g)
			return g;
	}
	g = gmp_runq_get(&ps->runq);
	if (g)
		return g;
	gmp_work_refill(w, ps, GMP_RUNQ_SLOTS / 2);
	return gmp_runq_get(&ps->runq);
}

/*
 * The P's next G, without stealing. Those that jump the queue share one time
 * slice, which the caller ends with gmp_work_end_slice().
 */
static inline struct gmp_link *gmp_work_get(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_link *g = gmp_runq_get_next(&ps->runq);

	/* Depth first keeps queues short. Once one spills, newest first only starves the old. */
	if (!g && gmp_load(&w->shared->global_len) < GMP_RUNQ_SLOTS / 4)
		g = gmp_runq_get_nested(&ps->runq);
	return g ? g : gmp_work_get_oldest(w, ps);
}

/* Takes over the Gs of retired Ps. */
static inline void gmp_work_adopt(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_p_shared *other;
	struct gmp_link *g;

	for (other = w->shared->p; other < w->shared->p + w->nr_procs; other++) {
		if (other == ps || !gmp_load(&other->retired))
			continue;
		while ((g = gmp_runq_get_next(&other->runq) ?: gmp_runq_get(&other->runq)))
			gmp_work_put(w, ps, gmp_runq_entry(g, false));
	}
}

/* Gives the oldest G, on this P and on the global queue, the turn it is owed. */
static inline void gmp_work_end_slice(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_link *oldest;

	gmp_work_adopt(w, ps);
	gmp_work_refill(w, ps, 1);
	oldest = gmp_runq_get(&ps->runq);
	if (oldest)
		gmp_work_put_next(w, ps, gmp_runq_entry(oldest, false));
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

/* One pass over the other Ps, neighbours first; then one for their runnext. */
static inline struct gmp_link *gmp_work_steal(struct gmp_work *w, struct gmp_p_shared *ps)
{
	struct gmp_p_shared *all = w->shared->p;
	unsigned int i, n = w->nr_procs, self = (unsigned int)(ps - all);
	struct gmp_link *g = NULL;

	for (i = 1; i < n && !g; i++)
		g = gmp_runq_steal(&ps->runq, &all[(self + i) % n].runq);
	for (i = 1; i < n && !g; i++)
		g = gmp_work_steal_next(&all[(self + i) % n]);
	if (g)
		gmp_count(&ps->steals, 1);
	return g;
}

/* May this M go looking? Not if half of the busy Ps already are. */
static inline bool gmp_spin_begin(struct gmp_work *w, struct gmp_m_shared *ms)
{
	struct gmp_shared *sh = w->shared;

	if (ms->spinning)
		return true;
	if (2 * gmp_load(&sh->nr_spinning) + gmp_load(&sh->nr_wakeable) >= gmp_work_nr_live(w))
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
