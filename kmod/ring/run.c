// SPDX-License-Identifier: GPL-2.0
/*
 * Running a ring's G, and ending it. Every accepted G ends in ring_finish(), which
 * the scheduler calls once: that is all there is to "exactly once".
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "kthread/execute.h"
#include "ring/internal.h"

/*
 * Did the step fail only because its M was sent a signal? Its G may be cancelled,
 * or its client stopping, or the signal may have been meant for the G before.
 */
static bool was_interrupted(s64 res)
{
	switch (res) {
	case -EINTR:
	case -ERESTARTSYS:
	case -ERESTARTNOINTR:
	case -ERESTARTNOHAND:
	case -EFAULT:
	case -ENOMEM:
		return signal_pending(current);
	default:
		return false;
	}
}

/* The completions that @m holds must not wait for a page, so a G that needs one is not brief. */
static s64 step(struct gmp_ring_m *m, struct gmp_ring_g *g)
{
	s64 res;

	if (g->brief) {
		pagefault_disable();
		res = gmp_ops[g->op].step(m, g);
		pagefault_enable();
		if (res != -EFAULT)
			return res;
		g->brief = false;
		gmp_worker_settle(&m->worker);
	}
	return gmp_ops[g->op].step(m, g);
}

static enum gmp_step ring_run(struct gmp_worker *w, struct gmp_g *base)
{
	struct gmp_ring_g *g = gmp_ring_g_of(base);
	struct gmp_ring_m *m = gmp_ring_m_of(w);
	s64 res = READ_ONCE(g->cancelled) ? -ECANCELED : -g->error;

	gmp_worker_trace_run(w, base, gmp_ops[g->op].name, g->user_data);
	if (!g->brief)
		gmp_worker_settle(w);
	else if (gmp_ops[g->op].flags & GMP_USES_FD)
		gmp_worker_publish(w); /* letting go of a file can block */
	if (!res && m->caller_id != g->caller->id)
		res = gmp_client_act_for(m, g->caller);
	if (!res && gmp_ops[g->op].step)
		res = step(m, g);
	if (res < 0) {
		if (res == GMP_OP_WAIT)
			return GMP_STEP_WAIT;
		if (res == GMP_OP_YIELD || was_interrupted(res))
			return GMP_STEP_YIELD;
	}
	/* Whoever reaps the completion finds the files let go of. */
	gmp_op_release(g, true);
	m->res = res;
	return GMP_STEP_DONE;
}

static s64 final_result(const struct gmp_ring_g *g, s64 res)
{
	if (res >= 0 || g->error)
		return res;
	if (gmp_ops[g->op].flags & GMP_OP_PARTIAL && g->args.done)
		return g->args.done;
	return res <= -ERESTARTSYS && res >= -ERESTARTNOHAND ? -EINTR : res;
}

static bool breaks_chain(const struct gmp_ring_g *g, s64 res)
{
	if (res < 0)
		return true;
	/* A transfer to the end of a file is as long as it turns out to be. */
	return gmp_ops[g->op].flags & GMP_OP_SHORT && g->args.len != GMP_TO_EOF &&
	       res < g->args.len;
}

static void ring_publish(struct gmp_worker *w)
{
	gmp_cq_post(gmp_ring_of(w->m.sched), gmp_ring_m_of(w)->held, w->nr_held);
	w->nr_held = 0;
}

static __always_inline void complete_g(struct gmp_worker *w, struct gmp_ring_g *g, s64 res)
{
	const struct gmp_cqe cqe = { .user_data = g->user_data, .res = res };

	if (!w) {
		gmp_cq_post(g->caller->ring, &cqe, 1);
		return;
	}
	gmp_ring_m_of(w)->held[w->nr_held++] = cqe;
	/* The next G of a chain may end on another M, and must not be heard of first. */
	if (w->nr_held == GMP_HELD_MAX || !g->brief || g->next)
		ring_publish(w);
}

static __always_inline void ring_finish(struct gmp_worker *w, struct gmp_g *base)
{
	struct gmp_ring_g *g = gmp_ring_g_of(base);
	struct gmp_ring *ring = g->caller->ring;
	struct gmp_ring_g *next = g->next;
	s64 res = w ? gmp_ring_m_of(w)->res : -ECANCELED;

	if (next && breaks_chain(g, res))
		WRITE_ONCE(next->cancelled, true);
	res = final_result(g, res);
	if (!w)
		gmp_op_release(g, false);
	/* Whoever reaps the completion finds nothing left to cancel. */
	WRITE_ONCE(g->in_flight, false);
	complete_g(w, g, res);

	if (next) {
		gmp_g_move(&ring->ks, &next->g, GMP_G_IDLE, GMP_G_RUNNABLE);
		gmp_g_submit_next(&ring->ks, w, &next->g);
	}
}

static void ring_execute(struct gmp_worker *w, struct gmp_g *g)
{
	gmp_g_execute(w, g, ring_run, ring_finish);
}

/* Every G is cancelled and so is runnable, unless an interrupt is just making it so. */
static void ring_deserted(struct gmp_ksched *ks)
{
	struct gmp_ring *ring = gmp_ring_of(&ks->sched);

	while (ring->cq.tail != ring->accepted) {
		if (!gmp_ksched_drain(ks, ring_finish))
			cpu_relax();
		cond_resched();
	}
	/* Pairs with GMP_IOC_RING_CLOSE, whose caller then finds every completion. */
	smp_store_release(&ring->drained, true);
}

const struct gmp_ksched_ops gmp_ring_ksched_ops = {
	.worker_size = sizeof(struct gmp_ring_m),
	.keep_gs = true,
	.execute = ring_execute,
	.start = gmp_client_join,
	.stop = gmp_client_leave,
	.refresh = gmp_client_follow,
	.publish = ring_publish,
	.deserted = ring_deserted,
};
