// SPDX-License-Identifier: GPL-2.0
/* Which Ps may run: resizing, CPU hotplug, and stopping them all for a while. */
#include <linux/cpuhotplug.h>

#include "handoff.h"

static struct cpumask usable_cpus; /* gmp_scheds_lock: online, and not on the way out */
static enum cpuhp_state hotplug_state;

static bool p_is_usable(const struct gmp_p *p)
{
	return !p->sched->ops->resident || cpumask_test_cpu(p->cpu, &usable_cpus);
}

/*
 * A dead P keeps its queue, timers and sockets: see gmp_orphans_wait(). Looking for
 * work visits every P, so that is left to the caller to do once. Only ready Ms are
 * served here, or a thousand of them might be woken with interrupts off.
 */
static void p_set_online(struct gmp_p *p, bool online)
{
	struct gmp_sched *s = p->sched;

	spin_lock_irq(&s->lock);
	WRITE_ONCE(p->offline, !online);
	WRITE_ONCE(s->nr_live, s->nr_live + (online ? 1 : -1));
	WRITE_ONCE(s->shared->nr_live, s->nr_live);
	gmp_p_set_retired(p->shared, !online);
	if (online)
		gmp_p_move(p, GMP_P_DEAD, GMP_P_IDLE);
	gmp_p_put_away(p);
	if (online && s->nr_ready)
		gmp_dispatch(s, p, false);
	spin_unlock_irq(&s->lock);
}

/* Sets the first @n usable Ps online if @online, or else the rest offline. True if any changed. */
static bool set_online(struct gmp_sched *s, unsigned int n, bool online)
{
	bool changed = false;
	struct gmp_p *p;

	gmp_for_each_p(p, s) {
		bool lives = n && (p_is_usable(p) || !s->wishes.usable);

		n -= lives;
		if (lives && s->ops->resident)
			gmp_p_set_cpu(p, p->cpu); /* an offline CPU has no topology */
		if (lives == online && p->offline == online) {
			p_set_online(p, online);
			changed = true;
		}
	}
	return changed;
}

/*
 * Resizing, policy and hotplug all end here. Ps are born before others die, and a
 * scheduler whose CPUs are all offline keeps one, which runs wherever it can.
 */
void gmp_sched_set_live(struct gmp_sched *s)
{
	unsigned int was = s->nr_live, n;
	struct gmp_p *p;
	bool changed;

	lockdep_assert_held(&gmp_scheds_lock);
	s->wishes.usable = 0;
	gmp_for_each_p(p, s)
		s->wishes.usable += p_is_usable(p);
	n = gmp_procs_decide(&s->policy, &s->wishes).procs;
	changed = set_online(s, n, true);
	changed |= set_online(s, n, false);
	if (!changed)
		return;
	spin_lock_irq(&s->lock);
	gmp_dispatch(s, NULL, false);
	spin_unlock_irq(&s->lock);
	if (was && was != s->nr_live)
		blocking_notifier_call_chain(&gmp_sched_notifier, GMP_SCHED_RESIZED, s);
}

/* The administrator's number of Ps, which overrules the client's; 0 withdraws it. */
int gmp_sched_resize(struct gmp_sched *s, unsigned int nr_live)
{
	if (nr_live > s->nr_procs)
		return -ERANGE;
	s->wishes.imposed = nr_live;
	gmp_sched_set_live(s);
	return 0;
}

/* The client's own number of Ps. */
int gmp_sched_request(struct gmp_sched *s, unsigned long nr_live)
{
	if (!nr_live || nr_live > s->nr_procs)
		return -ERANGE;
	mutex_lock(&gmp_scheds_lock);
	s->wishes.requested = nr_live;
	gmp_sched_set_live(s);
	mutex_unlock(&gmp_scheds_lock);
	return 0;
}

static int cpu_changed(unsigned int cpu, bool online)
{
	struct gmp_sched *s;

	mutex_lock(&gmp_scheds_lock);
	if (online)
		cpumask_set_cpu(cpu, &usable_cpus);
	else
		cpumask_clear_cpu(cpu, &usable_cpus);
	list_for_each_entry(s, &gmp_scheds, node)
		gmp_sched_set_live(s);
	mutex_unlock(&gmp_scheds_lock);
	return 0;
}

static int cpu_came(unsigned int cpu)
{
	return cpu_changed(cpu, true);
}

static int cpu_goes(unsigned int cpu)
{
	return cpu_changed(cpu, false);
}

/* Until gmp_sched_start(), no M is given a P. @caller, unless NULL, gives up its own. */
void gmp_sched_stop(struct gmp_sched *s, struct gmp_m *caller)
{
	struct gmp_p *p;

	spin_lock_irq(&s->lock);
	WRITE_ONCE(s->stopped, true);
	WRITE_ONCE(s->shared->stopping, 1);
	smp_mb(); /* pairs with gmp_m_lend(): it sees this, or we see its P */
	if (caller)
		gmp_m_release(caller);
	gmp_for_each_p(p, s) {
		gmp_or32(&p->shared->events, GMP_EV_SLICE); /* so that its M looks */
		gmp_p_put_away(p);
	}
	spin_unlock_irq(&s->lock);
}

/* One P at a time, since each may wake an M and there may be a thousand. */
void gmp_sched_start(struct gmp_sched *s)
{
	struct gmp_p *p;

	gmp_for_each_p(p, s) {
		spin_lock_irq(&s->lock);
		WRITE_ONCE(s->stopped, false);
		WRITE_ONCE(s->shared->stopping, 0);
		if (READ_ONCE(p->status) == GMP_P_STOPPED) {
			gmp_p_move(p, GMP_P_STOPPED, GMP_P_IDLE);
			gmp_p_put_away(p);
			gmp_dispatch(s, p, false);
		}
		spin_unlock_irq(&s->lock);
		cond_resched();
	}
	gmp_sched_wake(s, NULL); /* for those that were free only after a stop had failed */
}

/* Takes the lock, so that the mapped statuses say so too. */
bool gmp_sched_is_stopped(struct gmp_sched *s)
{
	struct gmp_p *p;

	spin_lock_irq(&s->lock);
	gmp_for_each_p(p, s) {
		u32 status = READ_ONCE(p->status);

		if (status != GMP_P_STOPPED && status != GMP_P_DEAD)
			break;
	}
	spin_unlock_irq(&s->lock);
	return p == s->p + s->nr_procs;
}

int gmp_procs_init(void)
{
	int ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "gmpsched:online", cpu_came, cpu_goes);

	if (ret < 0)
		return ret;
	hotplug_state = ret;
	return 0;
}

void gmp_procs_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
