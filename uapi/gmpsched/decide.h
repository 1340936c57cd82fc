/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Which rung a ladder should be on: a pure function of a policy, a sample and
 * the decision before it. It has no clock and no state of its own, so a program
 * that feeds it the module's samples gets the module's answers.
 *
 * Load is judged on two time scales. A CPU that has had no rest for a short while
 * goes straight to the top, since utilisation cannot say how much more it needs.
 * Anything less is averaged over a longer window, so that brief work costs no
 * steps. One decaying average, as in schedutil, is slow at the first job in order
 * to be steady at the second.
 */
#ifndef GMPSCHED_DECIDE_H
#define GMPSCHED_DECIDE_H

#include <gmpsched/policy.h>
#include <gmpsched/pstate.h>

/* Longer times are reported as this, so that sums of them fit. */
#define GMP_PSTATE_MAX_US 10000000

struct gmp_pstate_sample {
	__u32 hook; /* enum gmp_pstate_hook */
	__u32 rung;
	__u32 elapsed_us;      /* that @util covers; 0 if it was not measured anew */
	__u32 util;	       /* percent, of the busiest CPU */
	__u32 backlog;	       /* every client's, on the CPU that has most */
	__u32 temp_elapsed_us; /* since the reading before; 0 if @temp is not new */
	__s32 temp;
	struct gmp_pstate_range request;
	struct gmp_pstate_range limits;
};

struct gmp_pstate_decision {
	__u32 target;
	__u32 reason; /* enum gmp_pstate_reason */

	/* What the next decision needs to know. */
	__u32 want; /* the rung that the work alone asks for */
	__u32 want_reason;
	__u32 heat_cap;
	__u32 sprint_us;
	__u32 window_us;
	__u32 busy_us; /* of window_us */
};

static inline __u32 gmp_pstate_clamp(__u32 rung, struct gmp_pstate_range range)
{
	if (rung < range.fastest)
		return range.fastest;
	return rung > range.slowest ? range.slowest : rung;
}

static inline void gmp_decide_want(struct gmp_pstate_decision *d, __u32 rung, __u32 reason)
{
	d->want = rung;
	d->want_reason = reason;
	d->window_us = 0;
	d->busy_us = 0;
}

static inline void gmp_decide_load(const struct gmp_policy *policy, const __u32 *khz, __u32 last,
				   const struct gmp_pstate_sample *s, struct gmp_pstate_decision *d)
{
	/* Under a floor, utilisation is the other governor's business. */
	__u32 util = s->hook == GMP_PSTATE_GOVERNOR ? s->util : 0;
	bool had_backlog = d->want_reason == GMP_PSTATE_BACKLOG;
	__u32 rung = last;
	__u64 need;

	d->sprint_us = util >= policy->util_high ? d->sprint_us + s->elapsed_us : 0;
	if (d->sprint_us > policy->sprint_us)
		d->sprint_us = policy->sprint_us;
	if (s->backlog >= (had_backlog ? policy->backlog_low : policy->backlog_high)) {
		gmp_decide_want(d, 0, GMP_PSTATE_BACKLOG);
		return;
	}
	if (d->sprint_us == policy->sprint_us) {
		gmp_decide_want(d, 0, GMP_PSTATE_LOAD);
		return;
	}

	d->window_us += s->elapsed_us;
	d->busy_us += s->elapsed_us * util / 100;
	if (d->window_us < policy->window_us)
		return;
	util = (__u64)d->busy_us * 100 / d->window_us;
	if (util >= policy->util_low && util < policy->util_high) {
		rung = s->rung;
	} else {
		/* The slowest rung on which the same work would not pass the middle of the band. */
		need = (__u64)khz[s->rung] * util * 2 / (policy->util_low + policy->util_high);
		while (rung && khz[rung] < need)
			rung--;
	}
	gmp_decide_want(d, rung, rung == last ? GMP_PSTATE_REST : GMP_PSTATE_LOAD);
}

static inline void gmp_decide_heat(const struct gmp_policy *policy, __u32 last,
				   const struct gmp_pstate_sample *s, struct gmp_pstate_decision *d)
{
	__u32 periods = s->temp_elapsed_us / policy->heat_us;

	if (!periods)
		return;
	if (s->temp >= (__s32)policy->temp_high * 1000) {
		if (d->heat_cap < s->rung)
			d->heat_cap = s->rung;
		if (d->heat_cap < last)
			d->heat_cap++;
	} else if (s->temp < (__s32)policy->temp_low * 1000) {
		d->heat_cap -= periods < d->heat_cap ? periods : d->heat_cap;
	}
}

static inline void gmp_decide_bound(struct gmp_pstate_decision *d, struct gmp_pstate_range range,
				    __u32 reason)
{
	__u32 rung = gmp_pstate_clamp(d->target, range);

	if (rung != d->target)
		d->reason = reason;
	d->target = rung;
}

/* All that a decision is made from. */
struct gmp_pstate_record {
	struct gmp_policy policy;
	struct gmp_pstate_sample sample;
	struct gmp_pstate_decision before;
	__u32 settled; /* before.want is a plug-in's or an administrator's, so load is not judged */
	__u32 nr_rungs;
	__u32 khz[GMP_PSTATE_MAX_RUNGS]; /* the fastest first */
};

static inline struct gmp_pstate_decision gmp_pstate_decide(const struct gmp_pstate_record *r)
{
	struct gmp_pstate_range cool = { 0, r->nr_rungs - 1 };
	const struct gmp_pstate_sample *s = &r->sample;
	struct gmp_pstate_decision d = r->before;

	if (!r->settled)
		gmp_decide_load(&r->policy, r->khz, cool.slowest, s, &d);
	gmp_decide_heat(&r->policy, cool.slowest, s, &d);
	cool.fastest = d.heat_cap;

	/* Each overrides those before it. */
	d.target = d.want;
	d.reason = d.want_reason;
	gmp_decide_bound(&d, s->request, GMP_PSTATE_REQUEST);
	gmp_decide_bound(&d, cool, GMP_PSTATE_HEAT);
	gmp_decide_bound(&d, s->limits, GMP_PSTATE_LIMIT);
	return d;
}

#endif
