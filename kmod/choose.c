// SPDX-License-Identifier: GPL-2.0
/*
 * Which free P to wake, which parked M gets it, and on which CPU. Under the scheduler's
 * lock; changes nothing.
 */
#include "sched.h"

/* How far down a list to look for an M that is well placed. */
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
 * Linux may well wake an M where it last ran, behind a busy one, and leave another CPU idle
 * for several ticks. So we prefer an M that last ran where it would be welcome now.
 */
enum placing {
	CROWDED,
	VACANT,
	IDEAL
};

/* @here: this CPU is about to be free for it. */
static enum placing m_placing(const struct gmp_m *m, bool here)
{
	int cpu = task_cpu(m->task);

	if (cpu == smp_processor_id())
		return here && m->task != current ? IDEAL : CROWDED;
	/* One that has yet to fall asleep is what occupies its CPU. */
	if (READ_ONCE(per_cpu(gmp_cpu_user, cpu)) && !task_is_running(m->task))
		return CROWDED;
	return here ? VACANT : IDEAL;
}

/* @best, unless one of the first few of @list is better placed. */
static struct gmp_m *m_best_placed(struct gmp_m *best, struct list_head *list, bool here)
{
	enum placing placing = m_placing(best, here);
	struct gmp_m *m;
	int n = 0;

	list_for_each_entry(m, list, parked) {
		enum placing its = m_placing(m, here);

		if (its > placing) {
			best = m;
			placing = its;
		}
		if (placing == IDEAL || ++n == LOOK_AHEAD)
			break;
	}
	return best;
}

static struct gmp_m *spare_for(struct gmp_p *p, bool here)
{
	struct gmp_sched *s = p->sched;
	struct gmp_m *best = NULL;
	unsigned int i, lists = 0;

	for (i = 0; s->nr_spares && i < s->nr_procs; i++) {
		struct list_head *spares = &s->p[(p->id + i) % s->nr_procs].spares;

		if (list_empty(spares))
			continue;
		best = best ?: list_first_entry(spares, struct gmp_m, parked);
		/* A resident P's spares are pinned where it wants them. */
		if (s->ops->resident || best->task == current || lists++ == LOOK_AHEAD)
			break;
		best = m_best_placed(best, spares, here);
	}
	return best;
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

	if (early)
		ready = m_best_placed(ready, &s->ready[priority], here);
	if (!new_work || (ready && p->owed && !(early && is_outranked(s, priority))))
		return ready;
	return spare_for(p, here) ?: ready;
}

/* A better CPU for @m, which gets @p, than the one that it last ran on; or -1. */
int gmp_cpu_choose(const struct gmp_m *m, const struct gmp_p *p, bool here)
{
	int cpu = here ? smp_processor_id() : READ_ONCE(p->cpu);

	if (m->sched->ops->resident || m->task == current || m_placing(m, here) == IDEAL)
		return -1;
	if (!here && (cpu == smp_processor_id() || READ_ONCE(per_cpu(gmp_cpu_user, cpu))))
		return -1;
	return cpumask_test_cpu(cpu, &m->task->cpus_mask) ? cpu : -1;
}
