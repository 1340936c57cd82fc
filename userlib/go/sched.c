// SPDX-License-Identifier: MIT
/*
 * A goroutine's life: start, yield, suspend, resume, end. These are the fast
 * paths, and make no system call while every P is busy.
 *
 * A G that stops running switches straight to its P's next one. Only when there
 * is none, or an event is pending, does it go to the M's own stack and search.c.
 * A G must not be seen by other Ms while this one is still on its stack, so
 * whoever runs next finishes the job: arrive().
 */
#include <stdlib.h>

#include "arch/context.h"
#include "go/observe.h"
#include "go/pool.h"

#define ID_BATCH 256

[[noreturn]] static void g_main(struct gmp_m *m);

noinline struct gmp_m *gmp_reenter(void)
{
	return gmp_enter();
}

void gmp_g_corrupt(const struct gmp_g *g, uint32_t expected)
{
	gmp_fatal("goroutine %llu has status %u, not %u: its memory was overwritten",
		  (unsigned long long)g->id, g->status, expected);
}

/* The producer's half of the handshake in <gmpsched/shared.h>. */
static inline void offer(void)
{
	gmp_chaos();
	gmp_fence();
	if (unlikely(gmp_wants_p(gmp_rt.work.shared)))
		gmp_rt.backend->wake();
}

static noinline void queue_global(struct gmp_g *g, enum gmp_priority priority)
{
	struct gmp_list one = {};

	gmp_list_push(&one, &g->link);
	gmp_work_put_global(&gmp_rt.work, &one, priority);
	offer();
}

static inline void queue_next(struct gmp_p *p, uint64_t entry)
{
	bool displaced = gmp_work_put_next(&gmp_rt.work, p->shared, entry);

	barrier(); /* the tick clears brisk, and then looks at runnext for us */
	if (displaced || !gmp_load(&p->shared->brisk))
		offer();
}

/* Ahead of other work, but not of Gs that I/O woke earlier: a server would starve old requests. */
static noinline void queue_after_io(struct gmp_p *p, uint64_t entry)
{
	struct gmp_runq *q = &p->shared->runq;

	if (q->tail - p->io_tail < gmp_runq_len(q) ||
	    (p->io_next && p->io_next == gmp_load(&q->next))) {
		gmp_work_put(&gmp_rt.work, p->shared, entry);
		p->io_tail = q->tail;
		offer();
	} else {
		p->io_next = entry;
		queue_next(p, entry);
	}
}

/* The next G, if it can be had without leaving this stack. */
static __always_inline struct gmp_g *pick(struct gmp_p *p)
{
	if (unlikely(!p || gmp_load(&p->shared->events)))
		return NULL;
	return gmp_g_of(gmp_work_get(&gmp_rt.work, p->shared));
}

/* Makes @g, or nothing, the M's current G. */
static __always_inline void begin(struct gmp_m *m, struct gmp_p *p, struct gmp_g *g)
{
	m->curg = g;
	if (likely(g && p))
		gmp_count(&p->shared->switches, 1);
	barrier(); /* the G is marked running before we look: see gmp_inspect_begin() */
	if (unlikely(gmp_observed() || (GMP_OBSERVABLE && g && g->probe)))
		gmp_observe_switch(m, p, g);
}

/* Gives @g its stack, and returns the argument that was kept in its place. */
static __always_inline void *house(struct gmp_g *g, struct gmp_stack *stack)
{
	uint32_t now = gmp_load(&gmp_rt.seconds);
	void *arg = g->arg;

	stack->origin = g->origin;
	stack->born = now - gmp_origin_age(g->origin, now);
	g->stack = stack;
	__atomic_thread_fence(__ATOMIC_RELEASE); /* pairs with walk_g() in dump.c */
	g->started = true;
	return arg;
}

/* Runs @next, or the M's own context if that is NULL. Returns on whichever M resumes *@save. */
static __always_inline struct gmp_m *switch_to(struct gmp_m *m, struct gmp_p *p, void **save,
					       struct gmp_g *next)
{
	gmp_chaos();
	if (unlikely(!next)) {
		begin(m, p, NULL);
		return gmp_ctx_switch(save, m->g0, m);
	}
	gmp_g_move(next, GMP_G_RUNNABLE, GMP_G_RUNNING);
	if (likely(next->started)) {
		begin(m, p, next);
		return gmp_ctx_switch(save, next->sp, m);
	}
	m->arg = house(next, gmp_stack_alloc(p, next->order));
	begin(m, p, next);
	return gmp_ctx_start(save, next->stack, m, g_main);
}

static __always_inline void requeue(struct gmp_p *p, struct gmp_g *g)
{
	if (likely(p)) {
		gmp_g_move(g, GMP_G_RUNNING, GMP_G_RUNNABLE);
	} else {
		gmp_g_move(g, GMP_G_RUNNING, GMP_G_SYSCALL); /* as we now learn that it was */
		gmp_g_move(g, GMP_G_SYSCALL, GMP_G_RUNNABLE);
	}
	gmp_observe_ready(p, g);
	if (unlikely(!p || g->priority)) {
		queue_global(g, g->priority);
		return;
	}
	gmp_work_put(&gmp_rt.work, p->shared, gmp_runq_entry(&g->link, false));
	/* No fence: this P has no more Gs than before, and the next yield looks again. */
	if (unlikely(gmp_wants_p(gmp_rt.work.shared)) && gmp_runq_len(&p->shared->runq) > 1)
		gmp_rt.backend->wake();
}

static __always_inline void arrive(struct gmp_m *m)
{
	gmp_chaos();
	if (unlikely(m->fiber))
		gmp_sanitize_arrive(m);
	if (m->left == GMP_LEFT_WAITING)
		gmp_g_move(m->left_g, GMP_G_RUNNING, GMP_G_WAITING);
	else if (m->left == GMP_LEFT_YIELDING)
		requeue(gmp_p_of(m), m->left_g);
	else if (m->left == GMP_LEFT_DEAD)
		gmp_stack_free(gmp_p_of(m), m->left_stack);
}

static __always_inline struct gmp_m *switch_from(struct gmp_m *m, struct gmp_p *p,
						 enum gmp_leaving how, struct gmp_g *next)
{
	struct gmp_g *g = m->curg;
	struct gmp_exceptions exceptions = {};
	int saved_errno = *m->errno_at;

	/* These are the thread's in name only: a G may wait inside a catch block. */
	if (m->exceptions) {
		exceptions = *m->exceptions;
		*m->exceptions = (struct gmp_exceptions){};
	}
	g->forking = false;
	m->left = how;
	m->left_g = g;
	m = switch_to(m, p, &g->sp, next);
	arrive(m);
	*m->errno_at = saved_errno;
	if (m->exceptions)
		*m->exceptions = exceptions;
	return m;
}

/* From the M's own stack: runs @g, and whatever Gs it switches to, until one comes back. */
void gmp_m_run(struct gmp_m *m, struct gmp_g *g)
{
	m->left = GMP_LEFT_NOTHING;
	switch_to(m, gmp_p_of(m), &m->g0, g);
	arrive(m);
}

static inline void g_retire(struct gmp_p *p, struct gmp_g *g)
{
	gmp_g_move(g, GMP_G_RUNNING, GMP_G_DEAD);
	gmp_g_move(g, GMP_G_DEAD, GMP_G_IDLE);
	gmp_g_free(p, g);
	/* Pairs with gmp_live_count(), which must then see the start of this G and its children. */
	if (likely(p))
		gmp_store_release(&p->shared->completed, p->shared->completed + 1);
	else
		gmp_add64(&gmp_rt.completed, 1);
}

/* The bottom of every stack. A G that ends passes it on, still warm, to one that has none. */
static void g_main(struct gmp_m *m)
{
	struct gmp_g *g = m->curg;
	struct gmp_stack *stack = g->stack;
	void *arg = m->arg, *unused;
	struct gmp_p *p;

	arrive(m);
	for (;;) {
		gmp_ctx_reset_fp();
		gmp_leave(m);

		g->fn(arg);
		if (unlikely(g->task))
			gmp_task_finish(g);
		if (unlikely(g->scope))
			gmp_scope_free(g->scope);

		m = gmp_reenter();
		if (unlikely(!m))
			exit(0); /* the only thread of a forked child has ended */
		p = gmp_p_of(m);
		gmp_hb_release(&gmp_rt);
		g_retire(p, g);
		m->left = GMP_LEFT_DEAD;
		g = likely(!m->locked) ? pick(p) : NULL;
		if (!g || g->started || g->order != stack->order || unlikely(m->fiber))
			break;
		gmp_g_move(g, GMP_G_RUNNABLE, GMP_G_RUNNING);
		arg = house(g, stack);
		begin(m, p, g);
	}
	m->left_stack = stack;
	switch_to(m, p, &unused, g);
	unreachable();
}

static inline uint64_t new_id(struct gmp_p *p)
{
	if (unlikely(!p))
		return gmp_add64(&gmp_rt.next_id, 1);
	if (unlikely(p->next_id == p->last_id)) {
		p->next_id = gmp_add64(&gmp_rt.next_id, ID_BATCH);
		p->last_id = p->next_id + ID_BATCH;
	}
	return p->next_id++;
}

static __always_inline int g_start(struct gmp_m *m, const struct gmp_birth *b)
{
	struct gmp_p *p = gmp_p_of(m);
	struct gmp_g *g = gmp_g_alloc(p,
				      b->order < 0 ? gmp_rt.stack_order : (unsigned int)b->order);
	uint64_t entry;

	if (unlikely(!g))
		return -ENOMEM;
	if (unlikely(b->scope))
		gmp_scope_get(b->scope);
	g->started = false;
	g->forking = m;
	g->priority = b->priority;
	g->origin = gmp_origin(b->creator);
	g->fn = b->fn;
	/* In this order walk_g() in dump.c cannot take the argument for the last stack. */
	gmp_store_release(&g->id, new_id(p));
	gmp_store_release(&g->arg, b->arg);
	g->scope = b->scope;
	gmp_store_release(&g->task, b->task);
	gmp_hb_release(&g->fn);
	gmp_g_move(g, GMP_G_IDLE, GMP_G_RUNNABLE);
	gmp_observe_ready(p, g);

	if (likely(p))
		gmp_count(&p->started, 1);
	else
		gmp_add64(&gmp_rt.started, 1);
	if (unlikely(!p || b->priority)) {
		queue_global(g, b->priority);
		return 0;
	}
	/* Unlike Go, leave runnext to the first of a batch: that saves an exchange for each. */
	entry = gmp_runq_entry(&g->link, m->curg->forking);
	if (gmp_load(&p->shared->runq.next) || gmp_runq_len(&p->shared->runq)) {
		gmp_work_put(&gmp_rt.work, p->shared, entry);
		offer();
	} else {
		queue_next(p, entry);
	}
	return 0;
}

/* From outside the runtime. */
int gmp_g_start(const struct gmp_birth *birth)
{
	struct gmp_m *m = gmp_enter();
	int err = m ? 0 : gmp_visit();

	if (err)
		return err;
	if (!m)
		gmp_seconds_update();
	if (birth->priority)
		gmp_observe_priorities();
	err = g_start(m, birth);
	if (!m)
		gmp_unvisit();
	gmp_leave(m);
	return err;
}

int gmp_go(void (*fn)(void *), void *arg)
{
	const void *creator = __builtin_return_address(0);
	struct gmp_m *m;
	int err;

	if (unlikely(!fn))
		return -EINVAL;
	m = gmp_enter();
	if (unlikely(!m))
		return gmp_g_start(&(struct gmp_birth){ fn, arg, -1, .creator = creator });
	err = g_start(m, &(struct gmp_birth){ fn, arg, -1, m->curg->priority, m->curg->scope, NULL,
					      creator });
	gmp_leave(m);
	return err;
}

/* Sets the calling G aside until gmp_g_resume(). Returns its new M. */
struct gmp_m *gmp_g_suspend(struct gmp_m *m)
{
	struct gmp_p *p = gmp_p_of(m);

	return switch_from(m, p, GMP_LEFT_WAITING, pick(p));
}

/* Makes runnable a G that has suspended or is about to. The caller holds no lock. */
void gmp_g_resume(struct gmp_m *m, struct gmp_g *g)
{
	struct gmp_p *p = gmp_p_of(m);
	enum gmp_priority priority;
	unsigned int round = 0;

	/* Waiting out its last few instructions spares every suspend an atomic operation. */
	while (unlikely(!gmp_g_try_move(g, GMP_G_WAITING, GMP_G_RUNNABLE)))
		gmp_backoff(&round);
	gmp_observe_ready(p, g);

	priority = g->priority;
	if (unlikely(priority) && m && m->after_io)
		priority = gmp_priority_boosted(priority);
	if (likely(p && !priority)) {
		(unlikely(m->after_io) ? queue_after_io :
					 queue_next)(p, gmp_runq_entry(&g->link, false));
	} else if (m) {
		queue_global(g, priority);
		/* It would have been runnext there. It may be next in line for a lock, too. */
		if (!priority)
			gmp_or32(&m->last_p->shared->events, GMP_EV_GLOBAL);
	} else {
		/* Once queued, @g could end and the runtime stop before we are done with it. */
		gmp_add32(&gmp_rt.visitors, 1);
		queue_global(g, priority);
		gmp_unvisit();
	}
}

/* gmp_yield() with no other G to hand. */
static noinline struct gmp_m *yield_slow(struct gmp_m *m, struct gmp_p *p)
{
	struct gmp_shared *sh = gmp_rt.work.shared;

	if (m->locked) {
		if (!p || gmp_load(&sh->nr_ready) || gmp_load(&sh->global_len) ||
		    gmp_p_offers_work(p->shared))
			gmp_m_take_turn(m, false);
		return m;
	}
	/* It may be waiting for a G that was preempted. */
	if (p && gmp_load(&sh->nr_ready))
		gmp_or32(&p->shared->events, GMP_EV_SLICE);
	if (p && !gmp_load(&p->shared->events))
		return m;
	return switch_from(m, p, GMP_LEFT_YIELDING, NULL);
}

void gmp_yield(void)
{
	struct gmp_m *m = gmp_enter();
	struct gmp_g *next;
	struct gmp_p *p;

	if (unlikely(!m)) {
		gmp_sys(SYS_sched_yield);
		return;
	}
	p = gmp_p_of(m);
	next = likely(!m->locked) ? pick(p) : NULL;
	gmp_leave(likely(next) ? switch_from(m, p, GMP_LEFT_YIELDING, next) : yield_slow(m, p));
}
