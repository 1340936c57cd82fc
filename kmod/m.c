// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an M:
 *
 *	init -> add -> park or yield ... -> dismissed -> remove -> destroy
 */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "handoff.h"
#include "trace.h"

/* A spare that nobody has needed for this long leaves. */
#define SPARE_TIMEOUT (5 * HZ)

static bool m_is_busy(const struct gmp_m *m)
{
	/* Pairs with gmp_m_set_state(). */
	return smp_load_acquire(&m->state) == GMP_M_BUSY;
}

/* Could the scheduler do without this spare, and not ask the keeper for another at once? */
static bool m_is_surplus(const struct gmp_m *m)
{
	if (m->sched->ops->resident)
		return m->p->offline || !list_is_singular(&m->p->spares);
	return m->sched->nr_spares > 1;
}

static void m_dismiss(struct gmp_m *m)
{
	WRITE_ONCE(m->dismissed, true);
	WRITE_ONCE(m->sched->nr_dismissed, m->sched->nr_dismissed + 1);
	list_move_tail(&m->node, &m->sched->ms);
	gmp_m_set_state(m, GMP_M_BUSY);
	wake_up_interruptible(&m->wait);
}

/*
 * wait_event_interruptible_timeout() without its might_sleep(). There, the M that we
 * have just woken would preempt us, and we would stay on this CPU's run queue: given
 * a P again, we would wait behind that M while the P's own CPU sat idle.
 */
static long m_sleep(struct gmp_m *m, long timeout)
{
	DEFINE_WAIT(wait);

	for (;; timeout = schedule_timeout(timeout)) {
		prepare_to_wait(&m->wait, &wait, TASK_INTERRUPTIBLE);
		if (m_is_busy(m) || signal_pending(current) || !timeout)
			break;
	}
	finish_wait(&m->wait, &wait);
	return m_is_busy(m) ? 1 : timeout ? -EINTR : 0;
}

/* Lets go of any P and sleeps in @state until given one. Enters locked, returns unlocked. */
static int m_wait(struct gmp_m *m, enum gmp_m_state state) __releases(&m->sched->lock)
{
	struct gmp_sched *s = m->sched;
	long timeout = MAX_SCHEDULE_TIMEOUT;
	bool first = m->state == GMP_M_NEW;

	gmp_m_release(m);
	if (!m->dismissed)
		gmp_m_set_state(m, state);
	/*
	 * Pairs with the full barrier in gmp_m_lend(): either it sees us on the
	 * ready list or we see its P. Without both, we would wait beside a free P.
	 */
	smp_mb();
	gmp_dispatch(s, m->p, true);
	if (state == GMP_M_SPARE && m_is_surplus(m))
		timeout = SPARE_TIMEOUT;
	spin_unlock_irq(&s->lock);
	if (first)
		wake_up(&s->keeper);

	for (;;) {
		long left = m_sleep(m, timeout);
		bool interrupted = false;

		if (left > 0)
			break;
		spin_lock_irq(&s->lock);
		if (m->state != GMP_M_BUSY && left < 0) {
			gmp_m_set_state(m, GMP_M_BUSY);
			interrupted = true;
		} else if (m->state == GMP_M_SPARE && m_is_surplus(m)) {
			m_dismiss(m);
		}
		spin_unlock_irq(&s->lock);
		if (interrupted)
			return -EINTR;
		timeout = MAX_SCHEDULE_TIMEOUT;
	}
	return READ_ONCE(m->dismissed) && !gmp_m_holds(m) ? -ECANCELED : 0;
}

/*
 * Parks the calling M, which is not spinning, as a spare.
 *
 * Returns 0 when it has a P and is spinning; -EINTR on a signal, with no P; or
 * -ECANCELED if it is dismissed and must call gmp_m_remove().
 */
int gmp_m_park(struct gmp_m *m)
{
	spin_lock_irq(&m->sched->lock);
	/* It parks beside ready Ms to give them a turn, not to win the P straight back. */
	if (gmp_m_holds(m))
		m->p->owed = max(m->p->owed, 1U);
	return m_wait(m, GMP_M_SPARE);
}

/* Parks the calling M with its G, behind whatever else waits. Returns as gmp_m_park(). */
int gmp_m_yield(struct gmp_m *m, bool preempted)
{
	struct gmp_sched *s = m->sched;

	spin_lock_irq(&s->lock);
	if (preempted) {
		gmp_count(&m->p->shared->preempts, 1);
		trace_gmp_preempt(m->p, m->id);
	}
	if (!s->nr_ready && gmp_m_holds(m) &&
	    (gmp_m_priority(m) == GMP_PRIORITY_LOW || !preempted || !gmp_only_low_work_waits(s)))
		m->p->owed = 0; /* it would be owed to ourselves, as it is only against low Gs */
	return m_wait(m, GMP_M_READY);
}

/* Tells every M to leave. Parked ones wake; busy ones find out when they next look. */
void gmp_sched_dismiss(struct gmp_sched *s)
{
	unsigned int left = READ_ONCE(s->nr_ms);
	struct gmp_m *m;

	/* There may be 100,000, so one at a time: those already told collect at the tail. */
	do {
		spin_lock_irq(&s->lock);
		m = list_first_entry_or_null(&s->ms, struct gmp_m, node);
		if (m && !m->dismissed)
			m_dismiss(m);
		else
			left = 0;
		spin_unlock_irq(&s->lock);
		cond_resched();
	} while (left--);
}

/* Gives a zeroed M an id below max_ms, and the P that most needs a spare. May sleep. */
int gmp_m_init(struct gmp_m *m, struct gmp_sched *s)
{
	int id = ida_alloc_max(&s->m_ids, s->max_ms - 1, GFP_KERNEL);

	if (id < 0)
		return id == -ENOSPC ? -EAGAIN : id;
	m->id = id;
	m->sched = s;
	m->state = GMP_M_NEW;
	INIT_LIST_HEAD(&m->parked);
	init_waitqueue_head(&m->wait);

	m->p = gmp_p_without_spare(s) ?: s->p;
	gmp_sched_get(s);
	return 0;
}

/* Makes @task this M. Its first act must be to park. */
void gmp_m_add(struct gmp_m *m, struct task_struct *task, struct gmp_m_shared *shared)
{
	struct gmp_sched *s = m->sched;

	m->task = get_task_struct(task);
	m->shared = shared;
	memset(shared, 0, sizeof(*shared));

	spin_lock_irq(&s->lock);
	list_add(&m->node, &s->ms);
	WRITE_ONCE(s->nr_ms, s->nr_ms + 1);
	gmp_m_count_new(m, 1);
	spin_unlock_irq(&s->lock);
	gmp_hook_watch(m);
}

/* Takes an M that is not parked out of the scheduler, and passes on its P. */
void gmp_m_remove(struct gmp_m *m)
{
	struct gmp_sched *s = m->sched;

	gmp_hook_unwatch(m);
	spin_lock_irq(&s->lock);
	gmp_m_set_state(m, GMP_M_BUSY);
	gmp_m_release(m);
	list_del(&m->node);
	WRITE_ONCE(s->nr_ms, s->nr_ms - 1);
	WRITE_ONCE(s->nr_dismissed, s->nr_dismissed - m->dismissed);
	ida_free(&s->m_ids, m->id);
	gmp_dispatch(s, m->p, false);
	spin_unlock_irq(&s->lock);
	wake_up(&s->keeper);
}

/* Undoes gmp_m_init(). If @m was ever added, its memory must outlive a grace period. */
void gmp_m_destroy(struct gmp_m *m)
{
	if (m->task)
		put_task_struct(m->task);
	else
		ida_free(&m->sched->m_ids, m->id);
	gmp_sched_put(m->sched);
}
