// SPDX-License-Identifier: GPL-2.0
/*
 * Rungs, and moving between them. A step asks the guard, then calls the hook, and
 * only then moves the state word, so the word never names a rung that the driver
 * refused. Functions that move need the policy's lock, and may sleep.
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include <gmpsched/state.h>

#include "pstate/ladder.h"
#include "pstate/notifier.h"

#define EVEN_RUNGS 9

/* A driver that keeps failing is asked less and less often. */
#define BACKOFF_MIN (HZ / 25UL)
#define BACKOFF_MAX (HZ * 60UL)

static BLOCKING_NOTIFIER_HEAD(notifiers);

int gmp_pstate_register_notifier(struct notifier_block *nb)
{
	return blocking_notifier_chain_register(&notifiers, nb);
}
EXPORT_SYMBOL_GPL(gmp_pstate_register_notifier);

int gmp_pstate_unregister_notifier(struct notifier_block *nb)
{
	return blocking_notifier_chain_unregister(&notifiers, nb);
}
EXPORT_SYMBOL_GPL(gmp_pstate_unregister_notifier);

static int faster_first(const void *a, const void *b)
{
	u32 x = *(const u32 *)a, y = *(const u32 *)b;

	return (x < y) - (x > y);
}

/* cpufreq allows an unsorted table, with holes and repeats. */
static int rungs_from_table(struct gmp_ladder *l)
{
	unsigned int i, n = 0, unique = 1;
	struct cpufreq_frequency_table *pos;
	u32 *khz;

	khz = kcalloc(cpufreq_table_count_valid_entries(l->policy), sizeof(*khz), GFP_KERNEL);
	if (ZERO_OR_NULL_PTR(khz))
		return -ENOMEM;
	cpufreq_for_each_valid_entry(pos, l->policy->freq_table)
		khz[n++] = pos->frequency;
	sort(khz, n, sizeof(*khz), faster_first, NULL);
	for (i = 1; i < n; i++) {
		if (khz[i] != khz[unique - 1])
			khz[unique++] = khz[i];
	}

	l->nr_rungs = min_t(unsigned int, unique, GMP_PSTATE_MAX_RUNGS);
	for (i = 0; i < l->nr_rungs; i++)
		l->khz[i] = khz[i * (unique - 1) / max(gmp_ladder_last(l), 1U)];
	kfree(khz);
	return 0;
}

/* Done again whenever turbo is switched on or off, which moves the top. */
static void rungs_evenly(struct gmp_ladder *l)
{
	const struct cpufreq_cpuinfo *hw = &l->policy->cpuinfo;
	unsigned int i, span = hw->max_freq - hw->min_freq;

	spin_lock_irq(&l->lock);
	for (i = 0; i < l->nr_rungs; i++)
		WRITE_ONCE(l->khz[i], hw->max_freq - span * i / (EVEN_RUNGS - 1));
	spin_unlock_irq(&l->lock);
}

/* Sets up a zeroed ladder, which asks for nothing. */
int gmp_ladder_init(struct gmp_ladder *l, struct cpufreq_policy *policy)
{
	int err;

	l->policy = policy;
	l->cpu = cpumask_first(policy->related_cpus);
	l->even = !policy->freq_table;
	spin_lock_init(&l->lock);
	INIT_LIST_HEAD(&l->requests);
	if (l->even) {
		l->nr_rungs = policy->cpuinfo.max_freq > policy->cpuinfo.min_freq ? EVEN_RUNGS : 1;
		rungs_evenly(l);
	} else {
		err = rungs_from_table(l);
		if (err)
			return err;
	}
	l->hook = GMP_PSTATE_FLOOR;
	l->rung = gmp_ladder_last(l);
	l->entered_ns = ktime_get_ns();

	err = freq_qos_add_request(&policy->constraints, &l->floor, FREQ_QOS_MIN,
				   FREQ_QOS_MIN_DEFAULT_VALUE);
	if (err < 0)
		return err;
	err = freq_qos_add_request(&policy->constraints, &l->ceiling, FREQ_QOS_MAX,
				   FREQ_QOS_MAX_DEFAULT_VALUE);
	if (err < 0) {
		freq_qos_remove_request(&l->floor);
		return err;
	}
	return 0;
}

void gmp_ladder_destroy(struct gmp_ladder *l)
{
	freq_qos_remove_request(&l->ceiling);
	freq_qos_remove_request(&l->floor);
}

/* Needs no lock, but then the answer may age. */
unsigned int gmp_ladder_nearest(const struct gmp_ladder *l, unsigned int khz)
{
	unsigned int rung = 0;

	while (rung < gmp_ladder_last(l) &&
	       khz < (READ_ONCE(l->khz[rung]) + READ_ONCE(l->khz[rung + 1])) / 2)
		rung++;
	return rung;
}

/* The rungs inside the policy's limits; the one below them, if they lie between two. */
struct gmp_pstate_range gmp_ladder_limits(const struct gmp_ladder *l)
{
	/* A floor is itself part of the policy's minimum, and may well lie below the rest. */
	unsigned int min = l->hook == GMP_PSTATE_GOVERNOR ? READ_ONCE(l->policy->min) : 0;
	unsigned int max = READ_ONCE(l->policy->max);
	struct gmp_pstate_range range = { 0, gmp_ladder_last(l) };

	while (range.fastest < range.slowest && l->khz[range.fastest] > max)
		range.fastest++;
	while (range.slowest > range.fastest && l->khz[range.slowest] < min)
		range.slowest--;
	return range;
}

/* Fills in a zeroed @info. Waits for no walk, so a reader can hold nobody up. */
void gmp_ladder_read(struct gmp_ladder *l, struct gmp_pstate_info *info)
{
	unsigned int i;

	spin_lock_irq(&l->lock);
	info->first_cpu = l->cpu;
	info->hook = l->hook;
	info->nr_rungs = l->nr_rungs;
	info->rung = l->rung;
	info->target = l->decision.target;
	info->reason = l->decision.reason;
	info->heat_cap = l->decision.heat_cap;
	info->limits = gmp_ladder_limits(l);
	info->request = l->sample.request;
	info->util = l->sample.util;
	info->backlog = l->sample.backlog;
	info->temp = l->sample.temp;
	info->counts = l->counts;
	for (i = 0; i < l->nr_rungs; i++) {
		info->rungs[i].khz = l->khz[i];
		info->rungs[i].time_ns = l->time_ns[i];
		info->rungs[i].entries = l->entries[i];
	}
	info->rungs[l->rung].time_ns += ktime_get_ns() - l->entered_ns;
	spin_unlock_irq(&l->lock);
}

static int guard_move(struct gmp_ladder *l, u32 *word, unsigned int from, unsigned int to)
{
	lockdep_assert_held(&l->lock);
	return gmp_state_move(GMP_LADDER(l->nr_rungs), word, from, to, GMP_MOVE_CONTENDED,
			      &l->counts.refused);
}

/* Tries a step to @to on a copy of the word. Without the policy's lock the answer may age. */
int gmp_ladder_check(struct gmp_ladder *l, unsigned int to)
{
	u32 copy;
	int err;

	spin_lock_irq(&l->lock);
	copy = l->rung;
	err = guard_move(l, &copy, copy, min(to, l->nr_rungs));
	spin_unlock_irq(&l->lock);
	return err;
}

static unsigned int towards(unsigned int from, unsigned int to)
{
	return from + (to > from) - (to < from);
}

/* Records where the ladder has got to. After a jump the word catches up rung by rung. */
static void arrive(struct gmp_ladder *l, unsigned int rung)
{
	u64 now = ktime_get_ns();

	lockdep_assert_held(&l->lock);
	l->time_ns[l->rung] += now - l->entered_ns;
	l->entered_ns = now;
	while (l->rung != rung) {
		if (WARN_ON_ONCE(guard_move(l, &l->rung, l->rung, towards(l->rung, rung))))
			break;
	}
	l->seen_khz = l->policy->cur;
}

/* Firmware, a resume or a driver that failed halfway may have moved the clock. */
static void follow_driver(struct gmp_ladder *l)
{
	if (l->hook != GMP_PSTATE_GOVERNOR || l->policy->cur == l->seen_khz)
		return;
	spin_lock_irq(&l->lock);
	arrive(l, gmp_ladder_nearest(l, l->policy->cur));
	spin_unlock_irq(&l->lock);
}

/* cpufreq would apply the request later, and merge it with the next: a skipped rung. */
static int qos_apply(struct gmp_ladder *l, struct freq_qos_request *req, s32 khz)
{
	int changed = freq_qos_update_request(req, khz);

	if (changed > 0)
		refresh_frequency_limits(l->policy);
	return min(changed, 0);
}

static int call_hook(struct gmp_ladder *l, unsigned int rung)
{
	if (l->hook == GMP_PSTATE_GOVERNOR)
		return __cpufreq_driver_target(l->policy, l->khz[rung], CPUFREQ_RELATION_L);
	return qos_apply(l, &l->floor,
			 rung == gmp_ladder_last(l) ? FREQ_QOS_MIN_DEFAULT_VALUE : l->khz[rung]);
}

/* Every call of a hook is made here. If it succeeds, that counts in *@counter. */
static int move(struct gmp_ladder *l, unsigned int to, enum gmp_pstate_reason reason, u64 *counter)
{
	struct gmp_pstate_record record;
	struct gmp_pstate_step step = {
		.record = &record,
		.cpus = l->policy->cpus,
		.hook = l->hook,
		.reason = reason,
		.from = l->rung,
		.to = to,
		.from_khz = l->khz[l->rung],
		.to_khz = l->khz[to],
	};
	int err;

	lockdep_assert_held_write(&l->policy->rwsem);
	gmp_sample_record(l, &record, to, reason);
	blocking_notifier_call_chain(&notifiers, GMP_PSTATE_BEFORE, &step);
	err = call_hook(l, to);

	spin_lock_irq(&l->lock);
	if (err) {
		l->counts.failed++;
		l->backoff = clamp(l->backoff * 2, BACKOFF_MIN, BACKOFF_MAX);
		l->retry_at = jiffies + l->backoff;
	} else {
		++*counter;
		l->backoff = 0;
		l->entries[to] += to != l->rung;
		arrive(l, to);
	}
	spin_unlock_irq(&l->lock);
	follow_driver(l);

	step.err = err;
	blocking_notifier_call_chain(&notifiers, GMP_PSTATE_AFTER, &step);
	return err;
}

/* The clock stays where it is: a governor starts from there, and a floor from the bottom. */
void gmp_ladder_set_hook(struct gmp_ladder *l, enum gmp_pstate_hook hook)
{
	bool governor = hook == GMP_PSTATE_GOVERNOR;

	lockdep_assert_held_write(&l->policy->rwsem);
	freq_qos_update_request(&l->floor, FREQ_QOS_MIN_DEFAULT_VALUE);
	freq_qos_update_request(&l->ceiling, FREQ_QOS_MAX_DEFAULT_VALUE);
	l->stopped = governor;

	spin_lock_irq(&l->lock);
	WRITE_ONCE(l->hook, hook);
	arrive(l, governor ? gmp_ladder_nearest(l, l->policy->cur) : gmp_ladder_last(l));
	gmp_decide_want(&l->decision, l->rung, GMP_PSTATE_REST);
	WRITE_ONCE(l->flat_out, !l->decision.want);
	spin_unlock_irq(&l->lock);
}

/*
 * Comes before any step. cpufreq clamps what we ask of the driver, so from outside
 * the limits there is no walking: the ladder jumps. A floor is only a request, and
 * cpufreq lets the maximum win over it.
 */
int gmp_ladder_obey(struct gmp_ladder *l)
{
	unsigned int rung;

	if (l->stopped)
		return -EBUSY;
	if (l->even && l->khz[0] != l->policy->cpuinfo.max_freq)
		rungs_evenly(l);
	if (l->hook != GMP_PSTATE_GOVERNOR)
		return 0;
	follow_driver(l);
	rung = gmp_pstate_clamp(l->rung, gmp_ladder_limits(l));
	return rung == l->rung ? 0 : move(l, rung, GMP_PSTATE_LIMIT, &l->counts.forced);
}

int gmp_ladder_step(struct gmp_ladder *l, unsigned int to, enum gmp_pstate_reason reason)
{
	u64 *counter = &l->counts.kept;

	if (to != l->rung)
		counter = to < l->rung ? &l->counts.up : &l->counts.down;
	return gmp_ladder_check(l, to) ?: move(l, to, reason, counter);
}

int gmp_ladder_walk(struct gmp_ladder *l, unsigned int to, enum gmp_pstate_reason reason)
{
	int err = 0;

	while (!err && l->rung != to)
		err = gmp_ladder_step(l, towards(l->rung, to), reason);
	return err;
}

/* Decides afresh, and walks there. */
int gmp_ladder_drive(struct gmp_ladder *l)
{
	const struct gmp_request *req = gmp_ladder_request(l);
	struct gmp_pstate_decision d;
	int err = gmp_ladder_obey(l);

	if (!err && l->hook == GMP_PSTATE_FLOOR) {
		unsigned int cap = req && req->caps ? req->range.fastest : 0;

		err = qos_apply(l, &l->ceiling, cap ? l->khz[cap] : FREQ_QOS_MAX_DEFAULT_VALUE);
	}
	d = gmp_sample_decide(l);
	return err ?: gmp_ladder_walk(l, d.target, d.reason);
}
