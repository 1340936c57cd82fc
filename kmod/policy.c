// SPDX-License-Identifier: GPL-2.0
/*
 * Changing policy. A change is checked against every scheduler that it reaches
 * before any sees it. Snapshots are small, so readers copy one under a sequence
 * count, and a change has no allocation to fail.
 */
#include <linux/moduleparam.h>
#include <linux/seqlock.h>

#include "pstate/pstate.h"
#include "sched.h"

static const struct gmp_policy defaults = GMP_DEFAULT_POLICY;

/* Written under this and gmp_scheds_lock, like each scheduler's. Interrupts read them. */
static DEFINE_SEQLOCK(swap_lock);
static struct gmp_policy machine = GMP_DEFAULT_POLICY;

static struct gmp_overlay machine_overlay; /* gmp_scheds_lock */
static u64 last_number = 1;		   /* gmp_scheds_lock */

struct gmp_policy gmp_policy_read(const struct gmp_sched *s)
{
	struct gmp_policy policy;
	unsigned int seq;

	do {
		seq = read_seqbegin(&swap_lock);
		policy = s ? s->policy : machine;
	} while (read_seqretry(&swap_lock, seq));
	return policy;
}

static struct gmp_policy overlaid(struct gmp_policy policy, const struct gmp_overlay *o)
{
	unsigned int i;

	for_each_set_bit(i, &o->set, GMP_NR_KNOBS)
		policy.knob[i] = o->knob[i];
	return policy;
}

static void swap_in(struct gmp_policy *at, struct gmp_policy policy)
{
	unsigned int i;

	lockdep_assert_held(&gmp_scheds_lock);
	write_seqlock_irq(&swap_lock);
	at->number = policy.number;
	for (i = 0; i < GMP_NR_KNOBS; i++)
		WRITE_ONCE(at->knob[i], policy.knob[i]); /* some read a single knob, uncounted */
	write_sequnlock_irq(&swap_lock);
}

/* Makes @s's snapshot from the machine's, and acts on it. */
void gmp_policy_inherit(struct gmp_sched *s)
{
	struct gmp_policy policy = overlaid(machine, &s->overlay);

	if (s->overlay.set)
		policy.number = ++last_number;
	swap_in(&s->policy, policy);
	WRITE_ONCE(s->shared->spin_ns, policy.spin_us * NSEC_PER_USEC);
	WRITE_ONCE(s->shared->steal_gap_ns, policy.steal_gap_us * NSEC_PER_USEC);
	gmp_sched_set_live(s);
}

static const char *conflict(const struct gmp_policy *base, const struct gmp_overlay *o)
{
	struct gmp_policy policy = overlaid(*base, o);

	return gmp_policy_conflict(&policy);
}

static const char *machine_change(const struct gmp_overlay *o)
{
	struct gmp_policy policy = overlaid(defaults, o);
	const char *why = gmp_policy_conflict(&policy);
	struct gmp_sched *s;

	list_for_each_entry(s, &gmp_scheds, node)
		why = why ?: conflict(&policy, &s->overlay);
	if (why)
		return why;
	machine_overlay = *o;
	policy.number = ++last_number;
	swap_in(&machine, policy);
	list_for_each_entry(s, &gmp_scheds, node)
		gmp_policy_inherit(s);
	gmp_pstate_review();
	return NULL;
}

/* Each knob of @set must be in its range. Returns NULL, or why nothing has changed. */
const char *gmp_policy_change(struct gmp_sched *s, const struct gmp_overlay *set,
			      unsigned long unset)
{
	struct gmp_overlay o = s ? s->overlay : machine_overlay;
	const char *why;
	unsigned int i;

	o.set &= ~unset;
	for_each_set_bit(i, &set->set, GMP_NR_KNOBS)
		gmp_overlay_set(&o, i, set->knob[i]);
	if (!s)
		return machine_change(&o);
	if (o.set >> GMP_NR_SCHED_KNOBS)
		return "P-state knobs are the machine's, since schedulers share the CPUs";
	why = conflict(&machine, &o);
	if (!why) {
		s->overlay = o;
		gmp_policy_inherit(s);
	}
	return why;
}

/* Thermal zones speak in millidegrees, and a limit given in those would never be reached. */
static int thermal_limit_set(const char *value, const struct kernel_param *kp)
{
	const struct gmp_knob *range = &gmp_knobs[GMP_KNOB_temp_high];
	struct gmp_overlay band = {};
	u32 limit;

	if (kstrtou32(value, 0, &limit) || limit < range->min || limit > range->max)
		return -EINVAL;
	gmp_overlay_set(&band, GMP_KNOB_temp_high, limit);
	gmp_overlay_set(&band, GMP_KNOB_temp_low, limit - (defaults.temp_high - defaults.temp_low));
	mutex_lock(&gmp_scheds_lock);
	gmp_policy_change(NULL, &band, 0);
	mutex_unlock(&gmp_scheds_lock);
	return 0;
}

static const struct kernel_param_ops thermal_limit_ops = {
	.set = thermal_limit_set,
	.get = param_get_uint,
};
module_param_cb(thermal_limit, &thermal_limit_ops, &machine.temp_high, 0644);
MODULE_PARM_DESC(thermal_limit, "Degrees Celsius, 30 to 150, from which P-states step down");
