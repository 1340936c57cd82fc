// SPDX-License-Identifier: MIT
/*
 * What an M does on its own stack: see to events, look for a G here and on the
 * other Ps, spin for a moment, and park.
 */
#include <sched.h>

#include "go/observe.h"
#include "go/pool.h"

/* Readies, on @m's P, the Gs whose timers and descriptors belong to @p. */
static void run_events(struct gmp_m *m, struct gmp_p *p)
{
	uint32_t events;

	if (!(gmp_load(&p->shared->events) & GMP_EV_WORK))
		return;
	events = gmp_and32(&p->shared->events, ~GMP_EV_WORK);
	gmp_chaos();
	if (events & GMP_EV_TIMER)
		gmp_timers_run(m, p);
	if (events & GMP_EV_POLL)
		gmp_poller_run(m, p);
}

static struct gmp_link *poll_own(struct gmp_m *m, struct gmp_p *p)
{
	if (!gmp_rt.backend->self_poll || !gmp_rt.backend->self_poll(p))
		return NULL;
	gmp_poller_run(m, p);
	return gmp_work_get(&gmp_rt.work, p->shared);
}

static struct gmp_link *search(struct gmp_m *m, struct gmp_p *p)
{
	struct gmp_work *work = &gmp_rt.work;
	struct gmp_link *g;
	int64_t now, until;

	g = poll_own(m, p);
	if (g || !gmp_spin_begin(work, m->shared))
		return g;
	now = gmp_now();
	for (until = now + gmp_load(&work->shared->spin_ns);; now = gmp_now()) {
		/* With one P, or threads queueing for our P or CPU, waiting does not pay. */
		bool last = now >= until || gmp_load(&p->shared->crowded) ||
			    gmp_load(&work->shared->nr_live) == 1 ||
			    gmp_load(&work->shared->nr_ready);

		/* A thief that keeps pace with a producer slows it with a cache miss for each G. */
		if (last || now - p->last_steal >= gmp_load(&work->shared->steal_gap_ns))
			g = gmp_work_steal(work, p->shared);
		if (g) {
			p->last_steal = now;
			gmp_observe_steal(p);
		}
		/* We are reading the clock anyway, and so know before the backend can tell us. */
		if (now >= gmp_load(&p->timers.armed))
			gmp_or32(&p->shared->events, GMP_EV_TIMER);
		for (unsigned int i = 0; !g && i < work->nr_procs; i++) {
			run_events(m, &gmp_procs[(p->id + i) % work->nr_procs]);
			g = gmp_work_get(work, p->shared);
		}
		g = g ?: poll_own(m, p);
		if (g || last)
			return g;
		gmp_relax();
	}
}

/* The next G for @p, or NULL if @m should let go of it. */
static struct gmp_link *find(struct gmp_m *m, struct gmp_p *p, bool new_turn)
{
	struct gmp_work *work = &gmp_rt.work;
	struct gmp_link *g = NULL;

	if (gmp_load(&p->shared->retired) || gmp_load(&work->shared->stopping))
		return NULL;
	if (gmp_load(&p->shared->events) & GMP_EV_SLICE) {
		if (!new_turn && gmp_load(&work->shared->nr_ready))
			return NULL;
		gmp_and32(&p->shared->events, ~GMP_EV_SLICE);
		gmp_seconds_update();
		g = gmp_work_end_slice(work, p->shared);
		for (unsigned int i = 0; i < work->nr_procs; i++)
			if (gmp_p_is_orphan(gmp_procs[i].shared))
				run_events(m, &gmp_procs[i]);
	}
	if (gmp_load(&p->shared->events) & GMP_EV_GLOBAL) {
		gmp_and32(&p->shared->events, ~GMP_EV_GLOBAL);
		p->shared->turns = 0;
	}
	run_events(m, p);
	return g ?: gmp_work_get(work, p->shared) ?: search(m, p);
}

static void follow_p(struct gmp_m *m)
{
	struct gmp_p *p = gmp_p_of(m);
	cpu_set_t cpus;

	if (!p)
		return;
	m->last_p = p;
	gmp_procs_stir();
	gmp_seconds_update();
	if (gmp_rt.opts.flags & GMP_PIN_THREADS && m->pinned != p->cpu) {
		CPU_ZERO(&cpus);
		CPU_SET(p->cpu, &cpus);
		gmp_sys(SYS_sched_setaffinity, 0, sizeof(cpus), &cpus);
		m->pinned = p->cpu;
	}
}

/*
 * Runs Gs until the M is dismissed, or a G ends while locked to it: that G may have
 * changed the thread's namespaces, credentials or signal mask.
 */
void gmp_m_schedule(struct gmp_m *m)
{
	while (!m->locked && !gmp_rt.backend->park(m)) {
		bool new_turn = true;
		struct gmp_link *g;
		struct gmp_p *p;

		follow_p(m);
		while (!m->locked && (p = gmp_p_of(m)) && (g = find(m, p, new_turn))) {
			if (unlikely(p != m->last_p))
				follow_p(m); /* it took this one without parking */
			if (gmp_spin_end(&gmp_rt.work, m->shared))
				gmp_rt.backend->wake();
			gmp_m_run(m, gmp_g_of(g));
			new_turn = false;
		}
		gmp_spin_end(&gmp_rt.work, m->shared);
		gmp_stacks_shed(gmp_p_of(m));
		gmp_chaos();
		gmp_check_finished();
	}
}

/* Lets others have the P for a while, though this thread keeps its G. */
void gmp_m_take_turn(struct gmp_m *m, bool preempted)
{
	gmp_chaos();
	gmp_rt.backend->yield(m, preempted);
	follow_p(m);
}
