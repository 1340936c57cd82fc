// SPDX-License-Identifier: GPL-2.0
/*
 * Who holds a P.
 *
 * Every change that could leave work waiting beside a free P ends in
 * gmp_dispatch(), which pairs free Ps with parked Ms. A P is free when it is idle,
 * or in syscall: lent by an M that has blocked. Lending and reclaiming are one
 * compare-and-swap each, from the switch hook, so a block that delays nobody wakes
 * nobody. Everything else happens under the scheduler's lock.
 *
 * Two kinds of M are parked. A spare has no G, and is woken to look for one. A
 * ready M has a G that no other thread may run: it was preempted, or is locked
 * to it.
 */
#include "handoff.h"
#include "trace.h"

/*
 * Each turn given to a new G may end with one more thread parked, so the longer
 * the ready list, the more turns it gets in between; up to this many.
 */
#define MAX_OWED 8U

/* Ageing: a ready M's turn is due after this many slices, and the earliest due goes first. */
static const unsigned int patience[GMP_NR_PRIORITIES] = {
	[GMP_PRIORITY_HIGH] = 0,
	[GMP_PRIORITY_NORMAL] = 4,
	[GMP_PRIORITY_LOW] = 16,
};

static bool is_wakeable(u32 status)
{
	return GMP_STATE(status) == GMP_P_IDLE || GMP_STATE(status) == GMP_P_SYSCALL;
}

static void p_show_status(struct gmp_p *p, u32 status)
{
	WRITE_ONCE(p->shared->status, GMP_STATE(status));
	WRITE_ONCE(p->shared->brisk, 0);
	WRITE_ONCE(p->shared->away, 0);
}

/*
 * Fully ordered if it succeeds: this is the fence that <gmpsched/shared.h> asks for.
 *
 * The mapped copy is written while nobody else can move the P, or it could land on top of
 * a later one. A running P's M alone moves it, so that M writes first; the rest write after.
 */
bool gmp_p_move(struct gmp_p *p, u32 from, u32 to)
{
	struct gmp_shared *sh = p->sched->shared;
	int change = is_wakeable(to) - is_wakeable(from);

	if (GMP_STATE(from) == GMP_P_RUNNING) {
		gmp_p_busy_end(p->shared, ktime_get_mono_fast_ns());
		p_show_status(p, to);
	}
	if (gmp_state_move(GMP_P_GRAPH, &p->status, from, to, GMP_MOVE_CONTENDED, &sh->refused))
		return false;
	trace_gmp_p_status(p, from, to);
	if (GMP_STATE(to) == GMP_P_RUNNING)
		WRITE_ONCE(p->shared->busy_since, ktime_get_mono_fast_ns());
	if (GMP_STATE(from) != GMP_P_RUNNING)
		p_show_status(p, to);
	if (change)
		gmp_add32(&sh->nr_wakeable, change);
	return true;
}

/* Makes a free P idle, retaking it if it is lent. Only the lock's holder moves an idle P. */
static bool p_retake(struct gmp_p *p)
{
	u32 status = READ_ONCE(p->status);

	lockdep_assert_held(&p->sched->lock);
	if (GMP_STATE(status) != GMP_P_SYSCALL)
		return status == GMP_P_IDLE;
	if (!gmp_p_move(p, status, GMP_P_IDLE))
		return false;
	gmp_count(&p->shared->handoffs, 1);
	trace_gmp_handoff(p, status >> GMP_STATE_BITS);
	return true;
}

/* As soon as it is free, an offline P dies, and one of a stopped scheduler stops. */
void gmp_p_put_away(struct gmp_p *p)
{
	if (gmp_p_is_unwanted(p) && p_retake(p))
		gmp_p_move(p, GMP_P_IDLE, p->offline ? GMP_P_DEAD : GMP_P_STOPPED);
}

/* A pinned spare is of little use to another P: it must get its own CPU just to move. */
struct gmp_p *gmp_p_without_spare(struct gmp_sched *s)
{
	struct gmp_p *p;

	gmp_for_each_p(p, s) {
		/* Pairs with gmp_m_count_new(). */
		if (!READ_ONCE(p->offline) && !smp_load_acquire(&p->nr_new) &&
		    list_empty(&p->spares))
			return p;
	}
	return NULL;
}

/* For the keeper: a spare stands by at all times, so a handoff never waits for a fork. */
bool gmp_sched_wants_m(struct gmp_sched *s)
{
	if (READ_ONCE(s->nr_ms) >= s->max_ms)
		return false;
	if (s->ops->resident)
		return gmp_p_without_spare(s);
	/* Pairs with gmp_m_count_new(). */
	return !smp_load_acquire(&s->nr_new) && !READ_ONCE(s->nr_spares);
}

void gmp_m_count_new(struct gmp_m *m, int change)
{
	/* Pairs with gmp_sched_wants_m(): it finds @m new or spare, and so makes no second one. */
	smp_store_release(&m->sched->nr_new, m->sched->nr_new + change);
	/* Likewise with gmp_p_without_spare(). */
	smp_store_release(&m->p->nr_new, m->p->nr_new + change);
}

static void m_queue_ready(struct gmp_m *m)
{
	enum gmp_priority priority = gmp_m_priority(m);

	m->due = ktime_get_mono_fast_ns() + patience[priority] * gmp_sched_slice(m->sched);
	list_add_tail(&m->parked, &m->sched->ready[priority]);
}

void gmp_m_set_state(struct gmp_m *m, enum gmp_m_state state)
{
	struct gmp_sched *s = m->sched;
	enum gmp_m_state was = m->state;

	lockdep_assert_held(&s->lock);
	if (state != was)
		trace_gmp_m_state(m, was, state);
	list_del_init(&m->parked);
	if (state == GMP_M_SPARE)
		list_add(&m->parked, &m->p->spares);
	else if (state == GMP_M_READY)
		m_queue_ready(m);

	WRITE_ONCE(s->nr_spares, s->nr_spares + (state == GMP_M_SPARE) - (was == GMP_M_SPARE));
	if (was == GMP_M_NEW)
		gmp_m_count_new(m, -1);
	if (state == GMP_M_READY || was == GMP_M_READY) {
		int change = state == GMP_M_READY ? 1 : -1;

		WRITE_ONCE(s->nr_hogs, s->nr_hogs + m->hog * change);
		WRITE_ONCE(s->nr_ready, s->nr_ready + change);
		WRITE_ONCE(s->shared->nr_ready, s->nr_ready);
	}
	/* Pairs with m_is_busy(): a parked M that sees this also sees its P. */
	smp_store_release(&m->state, state);
}

/* Gives the idle @p to @m. */
static void m_take(struct gmp_m *m, struct gmp_p *p)
{
	WRITE_ONCE(m->p, p);
	WARN_ON_ONCE(!gmp_p_move(p, GMP_P_IDLE, GMP_OWNED(GMP_P_RUNNING, m->id)));
	WRITE_ONCE(m->shared->p, p->id + 1);
}

void gmp_m_release(struct gmp_m *m)
{
	struct gmp_p *p = m->p;

	lockdep_assert_held(&m->sched->lock);
	WRITE_ONCE(m->shared->p, 0);
	if (gmp_m_holds(m))
		gmp_p_move(p, GMP_OWNED(GMP_P_RUNNING, m->id), GMP_P_IDLE);
	else if (READ_ONCE(p->status) == GMP_OWNED(GMP_P_SYSCALL, m->id))
		gmp_p_move(p, GMP_OWNED(GMP_P_SYSCALL, m->id), GMP_P_IDLE);
	gmp_p_put_away(p);
}

/* Gs behind a blocked kthread need not wait for a thief: a spare is pinned to the CPU it left. */
static bool p_is_stranded(const struct gmp_p *p)
{
	return p && p->sched->ops->resident && gmp_p_is(p, GMP_P_SYSCALL) &&
	       gmp_runq_len(&p->shared->runq);
}

static bool wants_searcher(const struct gmp_sched *s, const struct gmp_p *near)
{
	return p_is_stranded(near) ||
	       (!READ_ONCE(s->shared->nr_spinning) && gmp_work_waits(s->shared, s->nr_procs));
}

/*
 * Has Linux begin its search for a CPU at @cpu, as workqueues do for their workers. It
 * is a hint, which a race may spoil: Linux checks it, and the affinity stays the program's.
 */
static void m_steer(struct gmp_m *m, int cpu)
{
#ifdef CONFIG_SMP
	if (cpu >= 0)
		WRITE_ONCE(m->task->wake_cpu, cpu);
#endif
}

/* @leaving: the caller is about to sleep, so its CPU is the best place for the next M. */
void gmp_dispatch(struct gmp_sched *s, struct gmp_p *near, bool leaving)
{
	struct gmp_shared *sh = s->shared;
	bool new_work = wants_searcher(s, near);
	bool here = !s->ops->resident && (leaving || is_idle_task(current));

	lockdep_assert_held(&s->lock);
	while (new_work || s->nr_ready) {
		struct gmp_p *p = gmp_p_choose(s, near);
		struct gmp_m *m;

		if (!p)
			break;
		m = gmp_m_choose(p, new_work, here);
		if (!m) {
			/* The next M to park, new or old, comes through here again. */
			if (s->nr_ms >= s->max_ms || READ_ONCE(s->keeper_failed))
				WRITE_ONCE(s->capped, s->capped + 1);
			break;
		}
		if (!p_retake(p))
			continue; /* its M has just come back */

		if (m->state == GMP_M_SPARE) {
			/* One searcher is enough: it wakes the next if it finds more. */
			new_work = false;
			WRITE_ONCE(m->shared->spinning, 1);
			gmp_add32(&sh->nr_spinning, 1);
			p->owed = clamp(s->nr_ready / s->nr_live / 2, 1U, MAX_OWED);
			if (gmp_only_low_work_waits(s))
				p->owed = max(p->owed, GMP_LOW_TURN - 1U);
		} else if (p->owed) {
			p->owed--;
		}
		m_take(m, p);
		m_steer(m, gmp_cpu_choose(m, p, here));
		gmp_m_set_state(m, GMP_M_BUSY);
		if (leaving)
			wake_up_interruptible_sync(&m->wait);
		else
			wake_up_interruptible(&m->wait);
		leaving = false;
		here = false;
	}
	if (s->stopped)
		wake_up(&s->still);
	if (gmp_sched_wants_m(s))
		wake_up(&s->keeper);
}

/*
 * Puts a free P, @near if possible, to work if there is any. The caller has
 * published the work and fenced. Any context but the switch hook.
 */
void gmp_sched_wake(struct gmp_sched *s, struct gmp_p *near)
{
	unsigned long flags;

	if (!gmp_wants_p(s->shared) && !READ_ONCE(s->nr_ready) && !p_is_stranded(near))
		return;
	spin_lock_irqsave(&s->lock, flags);
	gmp_dispatch(s, near, false);
	spin_unlock_irqrestore(&s->lock, flags);
}

/* With no P free to steal from the descheduled @p, has a running one adopt its work now. */
static void p_rescue(struct gmp_p *p)
{
	struct gmp_p *other;

	if (!READ_ONCE(p->shared->away) || READ_ONCE(p->sched->shared->nr_spinning) ||
	    !gmp_p_offers_work(p->shared))
		return;
	gmp_for_each_p(other, p->sched) {
		if (GMP_STATE(READ_ONCE(other->status)) == GMP_P_RUNNING &&
		    !gmp_p_is_orphan(other->shared)) {
			gmp_or32(&other->shared->events, GMP_EV_SLICE);
			return;
		}
	}
}

/* Raises a GMP_EV_WORK event on @p, and sees to it that some M will look. */
void gmp_p_notify(struct gmp_p *p, u32 event)
{
	if (gmp_or32(&p->shared->events, event) & event)
		return;
	gmp_sched_wake(p->sched, p);
	p_rescue(p);
}

static void p_retake_irq(struct irq_work *work)
{
	struct gmp_p *p = container_of(work, struct gmp_p, retake);

	if (gmp_p_is_unwanted(p)) {
		spin_lock(&p->sched->lock);
		gmp_p_put_away(p);
		spin_unlock(&p->sched->lock);
	}
	gmp_sched_wake(p->sched, p);
	p_rescue(p);
}

/* From the switch hook: @m could go on, but Linux has given its CPU to another thread. */
void gmp_m_descheduled(struct gmp_m *m)
{
	struct gmp_p *p = gmp_m_holds(m);

	if (!p)
		return;
	WRITE_ONCE(p->shared->away, 1);
	WRITE_ONCE(p->shared->crowded, 1);
	WRITE_ONCE(p->shared->brisk, 0);
	if (gmp_p_offers_work(p->shared))
		irq_work_queue(&p->retake);
}

/*
 * @m is in a G's own code and cannot go on for now: its P is free for the taking.
 * On @m's CPU with interrupts off, perhaps under the run queue lock.
 */
void gmp_m_lend(struct gmp_m *m)
{
	struct gmp_sched *s = m->sched;
	struct gmp_p *p = gmp_m_holds(m);

	if (!p)
		return;
	WRITE_ONCE(m->shared->p, 0);
	m->lent = gmp_p_move(p, GMP_OWNED(GMP_P_RUNNING, m->id), GMP_OWNED(GMP_P_SYSCALL, m->id));
	if (READ_ONCE(s->nr_ready) || gmp_p_is_unwanted(p) || wants_searcher(s, p))
		irq_work_queue(&p->retake);
}

/* Undoes gmp_m_descheduled(); or gmp_m_lend(), if nobody took the P. Same context. */
void gmp_m_reclaim(struct gmp_m *m)
{
	struct gmp_p *p = READ_ONCE(m->p);

	if (READ_ONCE(p->shared->away) && gmp_m_holds(m))
		WRITE_ONCE(p->shared->away, 0);
	if (!m->lent)
		return;
	m->lent = false;
	if (gmp_p_move(p, GMP_OWNED(GMP_P_SYSCALL, m->id), GMP_OWNED(GMP_P_RUNNING, m->id)))
		WRITE_ONCE(m->shared->p, p->id + 1);
}

/* @m is running without a P: takes a free one, if there is one. On @m's CPU. */
bool gmp_m_acquire(struct gmp_m *m)
{
	struct gmp_sched *s = m->sched;
	unsigned long flags;
	struct gmp_p *p;

	if (!READ_ONCE(s->shared->nr_wakeable))
		return false;
	spin_lock_irqsave(&s->lock, flags);
	gmp_m_reclaim(m);
	if (m->state == GMP_M_BUSY && !gmp_m_holds(m)) {
		p = gmp_p_choose(s, m->p);
		if (p && p_retake(p))
			m_take(m, p);
	}
	spin_unlock_irqrestore(&s->lock, flags);
	return gmp_m_holds(m);
}

void gmp_p_init(struct gmp_p *p, struct gmp_sched *s, unsigned int id)
{
	p->sched = s;
	p->shared = &s->shared->p[id];
	p->id = id;
	gmp_p_set_cpu(p, p->cpu);
	p->offline = true;
	p->shared->retired = true;
	INIT_LIST_HEAD(&p->spares);
	p->retake = IRQ_WORK_INIT(p_retake_irq);
}
