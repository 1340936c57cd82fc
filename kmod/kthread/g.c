// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel Gs: their memory, and the ways onto a run queue.
 *
 * Gs are mostly made on one CPU and freed on another, the worst case for the
 * slab allocator. So each P collects the Gs that end on it, and they go back to
 * producers through the pool a batch at a time.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "kthread/execute.h"

#define POOL_MAX 1024

enum {
	PERMIT_NONE,
	PERMIT_GIVEN,
	PERMIT_AWAITED
};

static struct gmp_g *g_of(struct gmp_link *link)
{
	return link ? container_of(link, struct gmp_g, link) : NULL;
}

/* An idle G whose other contents are stale, or NULL. @cache is the caller's alone, or NULL. */
struct gmp_g *gmp_g_alloc(struct gmp_ksched *ks, struct gmp_list *cache, gfp_t gfp)
{
	struct gmp_list one = {};
	struct gmp_list *from = cache ?: &one;

	if (!from->len) {
		/* A P's cache is filled halfway, or the next G to end would flush it again. */
		unsigned long batch = ks->ops->keep_gs ? ULONG_MAX : GMP_G_CACHE_MAX / 2;

		gmp_lock(&ks->pool_lock);
		gmp_list_take(from, &ks->pool, cache ? batch : 1);
		gmp_unlock(&ks->pool_lock);
	}
	return g_of(gmp_list_pop(from)) ?: kmem_cache_zalloc(ks->slab, gfp);
}

static void free_all(struct gmp_ksched *ks, struct gmp_list *list)
{
	while (list->len)
		kmem_cache_free(ks->slab, g_of(gmp_list_pop(list)));
}

void gmp_g_cache_flush(struct gmp_ksched *ks, struct gmp_list *cache)
{
	gmp_lock(&ks->pool_lock);
	if (ks->ops->keep_gs || ks->pool.len + cache->len <= POOL_MAX)
		gmp_list_splice(&ks->pool, cache);
	gmp_unlock(&ks->pool_lock);
	free_all(ks, cache);
}

static void wake(struct gmp_ksched *ks)
{
	/*
	 * Pairs with the barrier of an M that lets go of its P or stops spinning.
	 * Without both, each side can miss the other and the G is stranded.
	 */
	smp_mb();
	gmp_sched_wake(&ks->sched, NULL);
}

/* Empties @batch onto the global queues. */
void gmp_g_submit(struct gmp_ksched *ks, struct gmp_runnable *batch)
{
	static const enum gmp_priority best_first[] = { GMP_PRIORITY_HIGH, GMP_PRIORITY_NORMAL,
							GMP_PRIORITY_LOW };
	bool any = false;
	int i;

	for (i = 0; i < ARRAY_SIZE(best_first); i++) {
		if (batch->at[best_first[i]].len) {
			gmp_work_put_global(&ks->work, &batch->at[best_first[i]], best_first[i]);
			any = true;
		}
	}
	if (any)
		wake(ks);
}

static void submit_one(struct gmp_ksched *ks, struct gmp_g *g)
{
	struct gmp_list one = {};

	gmp_list_push(&one, &g->link);
	gmp_work_put_global(&ks->work, &one, g->priority);
	wake(ks);
}

/* In the runtime: has the runnable @g run next on @w's P, while its data is warm. */
void gmp_g_submit_next(struct gmp_ksched *ks, struct gmp_worker *w, struct gmp_g *g)
{
	struct gmp_p *p = w ? gmp_worker_p(w) : NULL;

	if (!p || g->priority) {
		submit_one(ks, g);
		return;
	}
	/* Between Gs, this M is about to run it itself. */
	if (gmp_work_put_next(&ks->work, p->shared, gmp_runq_entry(&g->link, false)) || w->curg)
		wake(ks);
}

/* As gmp_g_ready(), but leaves the submitting to the caller. */
void gmp_g_ready_onto(struct gmp_ksched *ks, struct gmp_g *g, struct gmp_runnable *batch)
{
	if (xchg(&g->permit, PERMIT_GIVEN) != PERMIT_AWAITED)
		return;
	xchg(&g->permit, PERMIT_NONE);
	gmp_g_move(ks, g, GMP_G_WAITING, GMP_G_RUNNABLE);
	gmp_list_append(&batch->at[gmp_priority_boosted(g->priority)], &g->link);
}

/*
 * Has a G that returned GMP_STEP_WAIT, or is about to, run again. Calls before it
 * next starts a step count as one, and a G must expect to be run for no reason.
 * Any context but the switch hook; the caller sees to it that @g is not freed.
 */
void gmp_g_ready(struct gmp_ksched *ks, struct gmp_g *g)
{
	struct gmp_runnable batch = {};

	gmp_g_ready_onto(ks, g, &batch);
	gmp_g_submit(ks, &batch);
}

/*
 * As gmp_g_ready(), and also ends any killable wait inside a step, if the Ms allow
 * SIGKILL. A step must expect that too for no reason. May sleep.
 */
void gmp_g_interrupt(struct gmp_ksched *ks, struct gmp_g *g)
{
	struct gmp_worker *w;
	u32 status;

	/* Its barrier pairs with gmp_g_execute(): the step sees why, or we see the step. */
	gmp_g_ready(ks, g);
	status = READ_ONCE(g->status);
	if (status != GMP_G_RUNNING && status != GMP_G_SYSCALL)
		return;
	mutex_lock(&ks->keeper_lock);
	list_for_each_entry(w, &ks->workers, node) {
		if (READ_ONCE(w->curg) == g)
			send_sig(SIGKILL, w->m.task, 1);
	}
	mutex_unlock(&ks->keeper_lock);
}

/* In the runtime: disposes of a running G that is not done. */
void gmp_g_requeue(struct gmp_worker *w, struct gmp_g *g, enum gmp_step step)
{
	struct gmp_ksched *ks = gmp_ksched_of(w->m.sched);
	struct gmp_p *p = gmp_worker_p(w);
	u32 status = GMP_G_RUNNING;

	gmp_worker_publish(w);
	if (step == GMP_STEP_WAIT) {
		status = GMP_G_WAITING;
		gmp_g_move(ks, g, GMP_G_RUNNING, status);
		if (cmpxchg(&g->permit, PERMIT_NONE, PERMIT_AWAITED) == PERMIT_NONE)
			return;
		xchg(&g->permit, PERMIT_NONE);
	}
	gmp_g_move(ks, g, status, GMP_G_RUNNABLE);
	if (!p || g->priority) {
		submit_one(ks, g);
		return;
	}
	/* Behind new arrivals too, or one long G would hold them up for 61 of its steps. */
	gmp_work_refill(&ks->work, p->shared, 1, GMP_RUNQ_SLOTS / 4);
	gmp_work_put(&ks->work, p->shared, gmp_runq_entry(&g->link, false));
	if (gmp_runq_len(&p->shared->runq) > 1)
		wake(ks);
}

/* Ends one runnable G of a deserted scheduler without running it. False if there is none. */
bool gmp_ksched_drain(struct gmp_ksched *ks, gmp_finish_fn *finish)
{
	struct gmp_p *p;

	gmp_for_each_p(p, &ks->sched) {
		struct gmp_g *g = g_of(gmp_work_get(&ks->work, p->shared));

		if (g) {
			gmp_g_move(ks, g, GMP_G_RUNNABLE, GMP_G_RUNNING);
			gmp_g_end(ks, NULL, g, finish);
			return true;
		}
	}
	return false;
}

/* As gmp_sched_init(). */
int gmp_ksched_init(struct gmp_ksched *ks, const struct gmp_sched_params *params,
		    const struct gmp_ksched_ops *ops, struct kmem_cache *slab)
{
	int err = gmp_sched_init(&ks->sched, params);

	if (err)
		return err;
	ks->gfree = kvcalloc(ks->sched.nr_procs, sizeof(*ks->gfree), GFP_KERNEL_ACCOUNT);
	if (!ks->gfree) {
		gmp_sched_destroy(&ks->sched);
		return -ENOMEM;
	}
	ks->ops = ops;
	ks->slab = slab;
	ks->work.shared = ks->sched.shared;
	ks->work.nr_procs = ks->sched.nr_procs;
	spin_lock_init(&ks->work.lock.lock);
	spin_lock_init(&ks->pool_lock.lock);
	mutex_init(&ks->keeper_lock);
	INIT_LIST_HEAD(&ks->workers);
	return 0;
}

void gmp_ksched_destroy(struct gmp_ksched *ks)
{
	unsigned int i;

	WARN_ON_ONCE(gmp_work_waits(ks->sched.shared, ks->sched.nr_procs));
	for (i = 0; i < ks->sched.nr_procs; i++)
		free_all(ks, &ks->gfree[i].list);
	while (ks->pool.len) {
		kmem_cache_free(ks->slab, g_of(gmp_list_pop(&ks->pool)));
		cond_resched();
	}
	kvfree(ks->gfree);
	gmp_sched_destroy(&ks->sched);
}
