// SPDX-License-Identifier: GPL-2.0
/* Which free P to wake, and which parked M gets it. Under the scheduler's lock; changes nothing. */
#include "sched.h"

/* How far down a list to look for an M that last ran on this CPU. */
#define LOOK_AHEAD 4

/* Is @p's CPU taken: by the waker, who is likely to go on running, or by another client? */
static bool p_cpu_is_taken(const struct gmp_p *p)
{
	int cpu = READ_ONCE(p->cpu);
	const struct gmp_sched *user = READ_ONCE(per_cpu(gmp_cpu_user, cpu));

	return cpu == smp_processor_id() || (user && user != p->sched);
}

/*
 * Chooses a free P: @near, else an idle one whose CPU is not taken, else whatever
 * there is. Retaking comes last because the blocked M may want its P back in a moment.
 */
struct gmp_p *gmp_p_choose(struct gmp_sched *s, struct gmp_p *near)
{
	struct gmp_p *p, *taken = NULL, *lent = NULL;

	if (near && (gmp_p_is(near, GMP_P_IDLE) || gmp_p_is(near, GMP_P_SYSCALL)))
		return near;
	gmp_for_each_p(p, s) {
		if (gmp_p_is(p, GMP_P_IDLE)) {
			if (!p_cpu_is_taken(p))
				return p;
			/* The waker's own CPU is at least the client's own. */
			if (!taken || READ_ONCE(p->cpu) == smp_processor_id())
				taken = p;
		} else if (gmp_p_is(p, GMP_P_SYSCALL)) {
			lent = p;
		}
	}
	return taken ?: lent;
}

/*
 * The first few of @list, for one that last ran here. Linux may well wake any other
 * where that one last ran, behind a busy M, and leave this CPU idle until its next tick.
 */
static struct gmp_m *m_from_here(struct list_head *list)
{
	struct gmp_m *m;
	int n = 0;

	list_for_each_entry(m, list, parked) {
		if (task_cpu(m->task) == smp_processor_id() && m->task != current)
			return m;
		if (++n == LOOK_AHEAD)
			break;
	}
	return NULL;
}

/* @here: this CPU is about to be free for it. */
static struct gmp_m *spare_for(struct gmp_p *p, bool here)
{
	struct gmp_sched *s = p->sched;
	struct gmp_m *first = NULL, *m;
	unsigned int i;

	for (i = 0; s->nr_spares && i < s->nr_procs; i++) {
		struct list_head *spares = &s->p[(p->id + i) % s->nr_procs].spares;

		first = first ?: list_first_entry_or_null(spares, struct gmp_m, parked);
		if (first && (!here || first->task == current || i >= LOOK_AHEAD))
			break;
		m = m_from_here(spares);
		if (m)
			return m;
	}
	return first;
}

/* The ready M that is due first, and its priority; or NULL. */
static struct gmp_m *first_ready(struct gmp_sched *s, enum gmp_priority *priority)
{
	struct gmp_m *m, *first = NULL;
	int i;

	for (i = 0; i < GMP_NR_PRIORITIES; i++) {
		m = list_first_entry_or_null(&s->ready[i], struct gmp_m, parked);
		if (m && (!first || m->due < first->due)) {
			first = m;
			*priority = i;
		}
	}
	return first;
}

/* Does queued work come before a ready M of @priority that is not yet due? */
static bool is_outranked(struct gmp_sched *s, enum gmp_priority priority)
{
	if (priority == GMP_PRIORITY_LOW)
		return gmp_better_work_waits(s->shared, s->nr_procs);
	return priority == GMP_PRIORITY_NORMAL && READ_ONCE(s->shared->high_waits);
}

bool gmp_only_low_work_waits(struct gmp_sched *s)
{
	return READ_ONCE(s->shared->nr_low) && !gmp_better_work_waits(s->shared, s->nr_procs);
}

/* Who gets @p: a spare if new work waits and it is its turn, else a ready M. */
struct gmp_m *gmp_m_choose(struct gmp_p *p, bool new_work, bool here)
{
	enum gmp_priority priority = GMP_PRIORITY_NORMAL;
	struct gmp_sched *s = p->sched;
	struct gmp_m *ready = first_ready(s, &priority);
	bool early = ready && ktime_get_mono_fast_ns() < ready->due;

	if (early && here)
		ready = m_from_here(&s->ready[priority]) ?: ready;
	if (!new_work || (ready && p->owed && !(early && is_outranked(s, priority))))
		return ready;
	return spare_for(p, here) ?: ready;
}
