// SPDX-License-Identifier: GPL-2.0
/* How much work waits for a P, and whether some has waited too long. */
#include "pstate/pstate.h"
#include "sched.h"

/* Gs that wait for @p: its own, and its share of the global queue and of the ready Ms. */
unsigned int gmp_p_backlog(const struct gmp_p *p)
{
	const struct gmp_sched *s = p->sched;
	unsigned int common = min_t(u64, READ_ONCE(s->shared->global_len), U16_MAX);

	common += READ_ONCE(s->nr_ready);
	return gmp_runq_len(&p->shared->runq) + common / max(READ_ONCE(s->nr_live), 1U);
}

/* For whoever runs Gs on @p to call now and then. */
void gmp_p_report_backlog(const struct gmp_p *p)
{
	unsigned int backlog = gmp_p_backlog(p);

	if (backlog >= READ_ONCE(p->sched->policy.backlog_high))
		gmp_pstate_nudge(READ_ONCE(p->cpu), backlog);
}

/*
 * For an M that has been given @p: should it begin by ageing? Slices are timed for each
 * M, so where the P keeps changing hands, none would end and lower priorities would starve.
 */
bool gmp_p_is_overdue(struct gmp_p *p)
{
	const struct gmp_shared *sh = p->sched->shared;
	u64 now;

	if (!READ_ONCE(sh->high_waits) && !READ_ONCE(sh->nr_low))
		return false;
	now = ktime_get_ns();
	if (now - READ_ONCE(p->aged_at) < gmp_sched_slice(p->sched))
		return false;
	WRITE_ONCE(p->aged_at, now);
	return true;
}
