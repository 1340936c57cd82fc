// SPDX-License-Identifier: GPL-2.0
/*
 * Measuring load, and deciding on it. Three things ask for a decision:
 *
 * - Under the governor, a deferrable timer on each CPU. It runs with the tick of a
 *   busy CPU and never wakes an idle one. The scheduler's utilisation hook would
 *   do too, but is called on every wake-up, under the run queue lock.
 * - A nudge from a P with a backlog.
 * - The settle timer, which brings a ladder down after its CPUs have gone idle,
 *   and then stops.
 */
#include <linux/moduleparam.h>
#include <linux/rculist.h>

#include "pstate/ladder.h"
#include "pstate/notifier.h"
#include "pstate/pstate.h"
#include "sched.h"

#define SAMPLE_US 4000

/* Gs that wait for a CPU this idle, as a stopped client's do, are not waiting for its clock. */
#define BACKLOG_MIN_UTIL 25

/* Clients choose how many Ps there are. A census of more than this many is taken less often. */
#define CENSUS_PS_PER_JIFFY 1024

bool gmp_pstate_floor = true;
module_param_named(pstate_floor, gmp_pstate_floor, bool, 0644);
MODULE_PARM_DESC(pstate_floor, "Under other governors, raise the minimum frequency on a backlog");

struct cpu_load {
	struct timer_list tick;
	struct gmp_ladder *ladder; /* while the tick runs */
	u64 idle_us;		   /* its ladder's lock: at the last sample */
	unsigned int backlog;	   /* from the last census */
	unsigned int tally;	   /* census_lock */
};

static DEFINE_PER_CPU(struct cpu_load, loads);
static DEFINE_SPINLOCK(census_lock);
static u64 census_due;		   /* in jiffies; written under census_lock */
static gmp_pstate_decider *plugin; /* called with interrupts off, which holds off RCU */

static u64 now_us(void)
{
	return ktime_to_us(ktime_get());
}

/* Adds up every client's backlog by CPU: once a jiffy for all ladders, not once for each. */
static void take_census(void)
{
	const struct gmp_sched *s;
	const struct gmp_p *p;
	unsigned int cpu, nr_ps = 0;
	u64 now = get_jiffies_64();

	if (now < READ_ONCE(census_due) || !spin_trylock(&census_lock))
		return;
	rcu_read_lock();
	list_for_each_entry_rcu(s, &gmp_scheds, node) {
		nr_ps += s->nr_procs;
		gmp_for_each_p(p, s) {
			if (GMP_STATE(READ_ONCE(p->status)) == GMP_P_RUNNING)
				per_cpu(loads.tally, READ_ONCE(p->cpu)) +=
					min_t(unsigned int, gmp_p_backlog(p), U16_MAX);
		}
	}
	rcu_read_unlock();
	WRITE_ONCE(census_due, now + 1 + nr_ps / CENSUS_PS_PER_JIFFY);
	for_each_possible_cpu(cpu) {
		struct cpu_load *load = per_cpu_ptr(&loads, cpu);

		WRITE_ONCE(load->backlog, load->tally);
		load->tally = 0;
	}
	spin_unlock(&census_lock);
}

static void measure(struct gmp_ladder *l)
{
	struct gmp_pstate_sample *s = &l->sample;
	u64 elapsed = now_us() - l->sampled_us;
	unsigned int cpu;

	/* Another CPU of the policy has just done it. */
	if (elapsed < SAMPLE_US / 2)
		return;
	l->sampled_us += elapsed;
	s->elapsed_us = min_t(u64, elapsed, GMP_PSTATE_MAX_US);
	s->util = 0;
	s->backlog = 0;
	for_each_cpu_and(cpu, l->policy->related_cpus, cpu_online_mask) {
		struct cpu_load *load = per_cpu_ptr(&loads, cpu);
		u64 idle = get_cpu_idle_time(cpu, NULL, 0);
		u32 util = 100 - min(idle - load->idle_us, elapsed) * 100 / elapsed;

		load->idle_us = idle;
		s->util = max(s->util, util);
		if (util >= BACKLOG_MIN_UTIL)
			s->backlog = max(s->backlog, READ_ONCE(load->backlog));
	}
}

static bool heeds_backlog(const struct gmp_ladder *l)
{
	return READ_ONCE(l->hook) == GMP_PSTATE_GOVERNOR || READ_ONCE(gmp_pstate_floor);
}

static void gather(struct gmp_ladder *l, struct gmp_pstate_record *r)
{
	const struct gmp_request *req = gmp_ladder_request(l);
	struct gmp_pstate_sample *s = &l->sample;

	lockdep_assert_held(&l->lock);
	s->hook = l->hook;
	s->rung = l->rung;
	s->limits = gmp_ladder_limits(l);
	s->request = req ? req->range : (struct gmp_pstate_range){ 0, gmp_ladder_last(l) };
	if (!heeds_backlog(l))
		s->backlog = 0;

	memset(r, 0, sizeof(*r));
	r->policy = gmp_policy_read(NULL);
	r->sample = *s;
	r->before = l->decision;
	r->nr_rungs = l->nr_rungs;
	memcpy(r->khz, l->khz, sizeof(r->khz));
}

static void settle(struct gmp_pstate_record *r, unsigned int rung, enum gmp_pstate_reason reason)
{
	gmp_decide_want(&r->before, min(rung, r->nr_rungs - 1), reason);
	r->settled = true;
}

/* The one caller of the decision function. Uses up what was new in the sample. */
static void decide(struct gmp_ladder *l)
{
	gmp_pstate_decider *decider = READ_ONCE(plugin);
	struct gmp_pstate_record r;

	gather(l, &r);
	if (decider)
		settle(&r, decider(&r), GMP_PSTATE_PLUGIN);
	l->decision = gmp_pstate_decide(&r);
	WRITE_ONCE(l->flat_out, !l->decision.want);
	if (l->decision.target != r.before.target || l->decision.reason != r.before.reason ||
	    !l->record.nr_rungs)
		l->record = r;
	l->sample.elapsed_us = 0;
	l->sample.temp_elapsed_us = 0;
}

/* What a step to @to follows from. An administrator's, or a jump, follows from no decision. */
void gmp_sample_record(struct gmp_ladder *l, struct gmp_pstate_record *r, unsigned int to,
		       enum gmp_pstate_reason reason)
{
	spin_lock_irq(&l->lock);
	if (reason == GMP_PSTATE_REQUEST || reason == GMP_PSTATE_LIMIT) {
		gather(l, r);
		r->sample.request = (struct gmp_pstate_range){ to, to };
		settle(r, to, reason);
	} else {
		*r = l->walked;
	}
	spin_unlock_irq(&l->lock);
}

static bool temp_is_old(const struct gmp_ladder *l)
{
	return now_us() - READ_ONCE(l->temp_us) >= gmp_policy_read(NULL).heat_us;
}

/* Heat cannot matter to a ladder that would be at the bottom anyway. */
static bool minds_heat(const struct gmp_ladder *l)
{
	const struct gmp_pstate_decision *d = &l->decision;

	return gmp_pstate_clamp(d->want, l->sample.request) != gmp_ladder_last(l) &&
	       (d->heat_cap || gmp_heat_has_zone());
}

/* Decides, and sees to it that somebody acts on the decision. */
static void review(struct gmp_ladder *l)
{
	const struct gmp_policy policy = gmp_policy_read(NULL);
	bool astray, held_back = l->backoff && time_before(jiffies, l->retry_at);

	decide(l);
	astray = l->decision.target != l->rung;
	if (!held_back && (astray || (minds_heat(l) && temp_is_old(l))))
		gmp_stepper_kick(l);

	if (l->decision.want != gmp_ladder_last(l) || (astray && !held_back))
		mod_timer(&l->settle, jiffies + usecs_to_jiffies(policy.window_us));
	else if (astray)
		mod_timer(&l->settle, l->retry_at);
	else if (l->hook == GMP_PSTATE_FLOOR && minds_heat(l))
		/* An administrator holds the floor up, and no tick would watch the heat. */
		mod_timer(&l->settle, jiffies + usecs_to_jiffies(policy.heat_us));
}

static void sample(struct gmp_ladder *l)
{
	unsigned long flags;

	spin_lock_irqsave(&l->lock, flags);
	measure(l);
	l->sample.backlog = max(l->sample.backlog, xchg(&l->nudged, 0));
	review(l);
	spin_unlock_irqrestore(&l->lock, flags);
}

/* For after a change. It leaves the walking to a G. */
void gmp_sample_review(struct gmp_ladder *l)
{
	spin_lock_irq(&l->lock);
	review(l);
	spin_unlock_irq(&l->lock);
}

void gmp_pstate_review(void)
{
	struct gmp_ladder *l;

	gmp_for_each_ladder(l)
		gmp_sample_review(l);
}

int gmp_pstate_register_decider(gmp_pstate_decider *decider)
{
	if (cmpxchg(&plugin, NULL, decider))
		return -EBUSY;
	gmp_pstate_review();
	return 0;
}
EXPORT_SYMBOL_GPL(gmp_pstate_register_decider);

void gmp_pstate_unregister_decider(gmp_pstate_decider *decider)
{
	if (cmpxchg(&plugin, decider, NULL) != decider)
		return;
	synchronize_rcu();
	gmp_pstate_review();
}
EXPORT_SYMBOL_GPL(gmp_pstate_unregister_decider);

/* For a caller that will do the walking, and then call gmp_sample_review(). */
struct gmp_pstate_decision gmp_sample_decide(struct gmp_ladder *l)
{
	struct gmp_pstate_decision d;

	spin_lock_irq(&l->lock);
	decide(l);
	d = l->decision;
	l->walked = l->record;
	spin_unlock_irq(&l->lock);
	return d;
}

/* Gives the next decision a fresh temperature, if one is due. Not under the policy's lock. */
void gmp_sample_heat(struct gmp_ladder *l)
{
	int temp;
	u64 now;

	if (!temp_is_old(l))
		return;
	temp = gmp_heat_read();
	spin_lock_irq(&l->lock);
	if (temp_is_old(l)) {
		now = now_us();
		l->sample.temp = temp;
		l->sample.temp_elapsed_us = min_t(u64, now - l->temp_us, GMP_PSTATE_MAX_US);
		WRITE_ONCE(l->temp_us, now);
	}
	spin_unlock_irq(&l->lock);
}

static void on_tick(struct timer_list *timer)
{
	take_census();
	sample(container_of(timer, struct cpu_load, tick)->ladder);
	mod_timer(timer, jiffies + usecs_to_jiffies(SAMPLE_US));
}

static void on_settle(struct timer_list *timer)
{
	take_census();
	sample(container_of(timer, struct gmp_ladder, settle));
}

static void on_nudge(struct irq_work *work)
{
	sample(container_of(work, struct gmp_ladder, nudge));
}

/* The caller may be in the middle of the root scheduler, so even the G is left to an irq_work. */
void gmp_pstate_nudge(int cpu, unsigned int backlog)
{
	struct gmp_ladder *l = gmp_ladder_get(cpu);

	if (l && heeds_backlog(l)) {
		WRITE_ONCE(l->nudged, backlog);
		if (!READ_ONCE(l->flat_out))
			irq_work_queue(&l->nudge);
	}
	gmp_ladder_put(l);
}

/* Forgets the time before now, in which a CPU may have been offline. */
static void restart_measuring(struct gmp_ladder *l)
{
	unsigned int cpu;

	spin_lock_irq(&l->lock);
	l->sampled_us = now_us();
	for_each_cpu(cpu, l->policy->cpus)
		per_cpu(loads.idle_us, cpu) = get_cpu_idle_time(cpu, NULL, 0);
	spin_unlock_irq(&l->lock);
}

/* The governor's start and stop: policy->cpus does not change between them. */
void gmp_sample_start(struct gmp_ladder *l)
{
	unsigned int cpu;

	restart_measuring(l);
	for_each_cpu(cpu, l->policy->cpus) {
		struct cpu_load *load = per_cpu_ptr(&loads, cpu);

		load->ladder = l;
		timer_setup(&load->tick, on_tick, TIMER_DEFERRABLE | TIMER_PINNED);
		load->tick.expires = jiffies + usecs_to_jiffies(SAMPLE_US);
		add_timer_on(&load->tick, cpu);
	}
}

void gmp_sample_stop(struct gmp_ladder *l)
{
	unsigned int cpu;

	for_each_cpu(cpu, l->policy->cpus)
		timer_delete_sync(per_cpu_ptr(&loads.tick, cpu));
}

void gmp_sample_init(struct gmp_ladder *l)
{
	timer_setup(&l->settle, on_settle, 0);
	init_irq_work(&l->nudge, on_nudge);
	l->sample.temp = GMP_PSTATE_NO_TEMP;
	gmp_decide_want(&l->decision, l->rung, GMP_PSTATE_REST);
	restart_measuring(l);
	gmp_sample_decide(l);
}

/* Nobody has a reference any more. */
void gmp_sample_destroy(struct gmp_ladder *l)
{
	irq_work_sync(&l->nudge);
	timer_delete_sync(&l->settle);
}
