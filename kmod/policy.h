/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's policy, and each scheduler's. <gmpsched/policy.h> says what one is. */
#ifndef GMP_POLICY_H
#define GMP_POLICY_H

#include <gmpsched/policy.h>

struct gmp_sched;

/* Some knobs: those that a scheduler has of its own, or those that a change sets. */
struct gmp_overlay {
	unsigned long set;
	u32 knob[GMP_NR_KNOBS];
};

static inline void gmp_overlay_set(struct gmp_overlay *o, unsigned int knob, u32 value)
{
	o->set |= BIT(knob);
	o->knob[knob] = value;
}

/* A NULL @s is the machine. Reading suits any context; the rest need gmp_scheds_lock. */
struct gmp_policy gmp_policy_read(const struct gmp_sched *s);
const char *gmp_policy_change(struct gmp_sched *s, const struct gmp_overlay *set,
			      unsigned long unset);
void gmp_policy_inherit(struct gmp_sched *s);

#endif
