/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For other modules: hear of each P-state step, before and after it; or decide them.
 *
 * Callbacks may sleep and cannot veto. They run under the cpufreq policy's lock,
 * so those of one ladder come in pairs and in order, and must not call cpufreq
 * functions that take it, such as cpufreq_get().
 */
#ifndef GMP_PSTATE_NOTIFIER_H
#define GMP_PSTATE_NOTIFIER_H

#include <linux/notifier.h>

#include <gmpsched/decide.h>

enum gmp_pstate_event {
	GMP_PSTATE_BEFORE,
	GMP_PSTATE_AFTER,
};

/* A callback's data. The rungs are the same or neighbours, unless @reason is GMP_PSTATE_LIMIT. */
struct gmp_pstate_step {
	const struct cpumask *cpus;
	enum gmp_pstate_hook hook;
	enum gmp_pstate_reason reason;
	unsigned int from, to;
	unsigned int from_khz, to_khz;
	const struct gmp_pstate_record *record; /* what it was decided from */
	int err;				/* afterwards: 0, or why the step was not made */
};

/*
 * Returns the rung that the work asks for, in place of the built-in judgement of
 * load. Requests, heat and limits still bound it. Called with interrupts off.
 */
typedef unsigned int gmp_pstate_decider(const struct gmp_pstate_record *record);

#ifdef CONFIG_CPU_FREQ

/* There is one at most: -EBUSY. Unregistering waits for calls in progress. Both may sleep. */
int gmp_pstate_register_decider(gmp_pstate_decider *decider);
void gmp_pstate_unregister_decider(gmp_pstate_decider *decider);

int gmp_pstate_register_notifier(struct notifier_block *nb);
int gmp_pstate_unregister_notifier(struct notifier_block *nb);

#else

static inline int gmp_pstate_register_decider(gmp_pstate_decider *decider)
{
	return 0;
}

static inline void gmp_pstate_unregister_decider(gmp_pstate_decider *decider)
{
}

static inline int gmp_pstate_register_notifier(struct notifier_block *nb)
{
	return 0;
}

static inline int gmp_pstate_unregister_notifier(struct notifier_block *nb)
{
	return 0;
}

#endif /* CONFIG_CPU_FREQ */
#endif
