/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One turn of a kernel G. Each use compiles its own copy around its own functions:
 * with the mitigations that stock kernels have on, calling those through pointers
 * costs more than a brief G does.
 */
#ifndef GMP_EXECUTE_H
#define GMP_EXECUTE_H

#include "kthread/kthread.h"

/* In the runtime: ends a running G. */
static __always_inline void gmp_g_end(struct gmp_ksched *ks, struct gmp_worker *w, struct gmp_g *g,
				      gmp_finish_fn *finish)
{
	gmp_g_move(ks, g, GMP_G_RUNNING, GMP_G_DEAD);
	finish(w, g);
	gmp_g_move(ks, g, GMP_G_DEAD, GMP_G_IDLE);
	gmp_g_free(ks, w ? gmp_worker_cache(w) : NULL, g);
}

/* Runs a step of the runnable @g, and then requeues or ends it. */
static __always_inline void gmp_g_execute(struct gmp_worker *w, struct gmp_g *g, gmp_run_fn *run,
					  gmp_finish_fn *finish)
{
	struct gmp_ksched *ks = gmp_ksched_of(w->m.sched);
	enum gmp_step step;
	struct gmp_p *p;

	WRITE_ONCE(w->curg, g);
	/* A compare-and-swap for its barrier, which pairs with gmp_g_interrupt(). */
	WARN_ON_ONCE(gmp_state_move(GMP_G_GRAPH, &g->status, GMP_G_RUNNABLE, GMP_G_RUNNING,
				    GMP_MOVE_CONTENDED, &ks->sched.shared->refused));
	trace_gmp_g_status(&ks->sched, g, GMP_G_RUNNABLE, GMP_G_RUNNING);
	gmp_worker_leave(w);
	step = run(w, g);
	gmp_worker_enter(w);
	gmp_worker_trace_stop(w, step);
	WRITE_ONCE(w->curg, NULL);

	if (step != GMP_STEP_DONE) {
		gmp_g_requeue(w, g, step);
		return;
	}
	/* Count first, so that whoever hears of the G's end finds it counted. */
	p = gmp_worker_p(w);
	if (p)
		gmp_count(&p->shared->completed, 1);
	else
		atomic64_inc(&w->m.p->completed_astray);
	gmp_g_end(ks, w, g, finish);
}

#endif
