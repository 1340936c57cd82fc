/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Policy: every number that the scheduler's decisions depend on. A snapshot never
 * changes; a change makes another, with the next number. The machine has one, and
 * each scheduler has one that is the machine's with its own knobs laid over it.
 */
#ifndef GMPSCHED_POLICY_H
#define GMPSCHED_POLICY_H

#include <gmpsched/shared.h>

#define GMP_MAX_PROCS	 1024
#define GMP_MIN_SLICE_NS 500000
#define GMP_MAX_SLICE_NS 1000000000

/* clang-format off */

/* Name, default, least, most. Append only: a knob's place is its number in the ABI. */
#define GMP_SCHED_KNOBS(X)								\
	/* A goroutine's time slice. */							\
	X(slice_us,	2000,	GMP_MIN_SLICE_NS / 1000, GMP_MAX_SLICE_NS / 1000)	\
	/* An M looks for work this long before it parks: about what that would cost. */\
	X(spin_us,	50,	0,	500)						\
	/* Between two steals of goroutines, so that a thief takes batches. */		\
	X(steal_gap_us,	8,	0,	500)						\
	X(min_procs,	1,	1,	GMP_MAX_PROCS)					\
	X(max_procs,	GMP_MAX_PROCS,	1,	GMP_MAX_PROCS)

/* Ladders are shared, so these are the machine's alone. <gmpsched/decide.h> uses them. */
#define GMP_PSTATE_KNOBS(X)								\
	/* So many waiting Gs ask for P0, and so many keep it. */			\
	X(backlog_high,	GMP_BACKLOG,	1,	65535)					\
	X(backlog_low,	GMP_BACKLOG / 4, 1,	65535)					\
	/* Percent, over a window. Between the two the rung stays. */			\
	X(util_high,	85,	1,	100)						\
	X(util_low,	60,	0,	100)						\
	X(window_us,	30000,	4000,	10000000)					\
	/* This long at util_high asks for P0. */					\
	X(sprint_us,	11000,	1000,	10000000)					\
	/* Celsius. Between the two the cap stays; outside, it moves each heat_us. */	\
	X(temp_high,	95,	30,	150)						\
	X(temp_low,	90,	25,	150)						\
	X(heat_us,	100000,	10000,	10000000)

#define GMP_KNOBS(X) GMP_SCHED_KNOBS(X) GMP_PSTATE_KNOBS(X)

#define GMP_KNOB_NUMBER(name, ...)		GMP_KNOB_##name,
#define GMP_KNOB_FIELD(name, ...)		__u32 name;
#define GMP_KNOB_DEFAULT(name, value, ...)	.name = (value),
#define GMP_KNOB_ROW(name, value, min, max)	{ #name, value, min, max },

enum {
	GMP_KNOBS(GMP_KNOB_NUMBER)
	GMP_NR_KNOBS
};

#define GMP_NR_SCHED_KNOBS GMP_KNOB_backlog_high

struct gmp_policy {
	__u64 number;
	union {
		struct {
			GMP_KNOBS(GMP_KNOB_FIELD)
		};
		__u32 knob[GMP_NR_KNOBS];
	};
};

#define GMP_DEFAULT_POLICY { .number = 1, GMP_KNOBS(GMP_KNOB_DEFAULT) }

static const struct gmp_knob {
	const char *name;
	__u32 standard, min, max;
} gmp_knobs[] = { GMP_KNOBS(GMP_KNOB_ROW) };

/* clang-format on */

/* The first may not be above the second. */
static const struct gmp_knob_pair {
	unsigned int low, high;
	const char *why;
} gmp_knob_pairs[] = {
#define GMP_PAIR(low, high) { GMP_KNOB_##low, GMP_KNOB_##high, #low " would be above " #high }
	GMP_PAIR(steal_gap_us, spin_us),     GMP_PAIR(min_procs, max_procs),
	GMP_PAIR(backlog_low, backlog_high), GMP_PAIR(util_low, util_high),
	GMP_PAIR(temp_low, temp_high),
#undef GMP_PAIR
};

/* Says which two knobs contradict each other, or returns NULL. */
static inline const char *gmp_policy_conflict(const struct gmp_policy *policy)
{
	const struct gmp_knob_pair *pair = gmp_knob_pairs;

	for (; pair < gmp_knob_pairs + sizeof(gmp_knob_pairs) / sizeof(*pair); pair++)
		if (policy->knob[pair->low] > policy->knob[pair->high])
			return pair->why;
	return NULL;
}

/* What a scheduler's number of Ps is decided from. 0 is no wish. */
struct gmp_procs_sample {
	__u32 usable;	 /* the Ps that it has room for, less those of offline CPUs */
	__u32 requested; /* by the client */
	__u32 imposed;	 /* by the administrator */
};

struct gmp_procs_decision {
	__u32 procs;
	const char *reason;
};

static inline struct gmp_procs_decision gmp_procs_decide(const struct gmp_policy *policy,
							 const struct gmp_procs_sample *s)
{
	struct gmp_procs_decision d = { s->usable, "cpus" };

	/* Each overrides those before it. */
	if (s->requested)
		d = (struct gmp_procs_decision){ s->requested, "client" };
	if (d.procs < policy->min_procs)
		d = (struct gmp_procs_decision){ policy->min_procs, "min_procs" };
	if (d.procs > policy->max_procs)
		d = (struct gmp_procs_decision){ policy->max_procs, "max_procs" };
	if (s->imposed)
		d = (struct gmp_procs_decision){ s->imposed, "administrator" };
	if (d.procs > s->usable)
		d = (struct gmp_procs_decision){ s->usable ?: 1, "cpus" };
	return d;
}

/* All that a resize was decided from. */
struct gmp_procs_record {
	struct gmp_policy policy;
	struct gmp_procs_sample sample;
	__u32 pad;
};

#endif
