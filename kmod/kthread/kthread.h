/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Schedulers whose Gs are kernel code and whose Ms are pinned kthreads: what the
 * root scheduler and every ring have in common. Field tags are as in sched.h.
 *
 * A kernel G has no stack. It is a function that is called again until it is
 * done, so one that waits or takes a turn costs no thread.
 *
 * K: gmp_ksched.keeper_lock. It nests inside mmap_lock.
 */
#ifndef GMP_KTHREAD_H
#define GMP_KTHREAD_H

#include <linux/sched/clock.h>
#include <linux/sched/stat.h>

#include "batch.h"
#include "kthread/observe.h"
#include "sched.h"
#include "trace.h"

/* What <gmpsched/work.h> needs. Timers and wait queues ready Gs from interrupts. */
struct gmp_lock {
	spinlock_t lock; /* nests inside nothing of ours */
	unsigned long flags;
};

static inline void gmp_lock(struct gmp_lock *l) __acquires(&l->lock)
{
	unsigned long flags;

	spin_lock_irqsave(&l->lock, flags);
	l->flags = flags;
}

static inline void gmp_unlock(struct gmp_lock *l) __releases(&l->lock)
{
	spin_unlock_irqrestore(&l->lock, l->flags);
}

#define gmp_relax() cpu_relax()

#include <gmpsched/work.h>

/* The first member of each use's own G. */
struct gmp_g {
	struct gmp_link link;
	u32 status;  /* G: enum gmp_g_status */
	u16 permit;  /* see gmp_g_ready() */
	u8 priority; /* enum gmp_priority */
};

enum gmp_step {
	GMP_STEP_DONE,
	GMP_STEP_YIELD, /* call again once others have had a turn */
	GMP_STEP_WAIT,	/* call again after gmp_g_ready() */
};

/* The first member of each use's own M. */
struct gmp_worker {
	struct gmp_m m;
	struct gmp_m_shared shared;
	struct gmp_g *curg;    /* M: NULL between Gs */
	unsigned int nr_held;  /* M: see gmp_worker_publish() */
	struct list_head node; /* K: in gmp_ksched.workers */
	struct work_struct reap;
	struct rcu_head rcu;
	struct gmp_batch batch; /* M */
};

/* Runs one step of @g. It may block, and so lose the P. See gmp_worker_settle(). */
typedef enum gmp_step gmp_run_fn(struct gmp_worker *w, struct gmp_g *g);
/* @g is dead, and is freed next. Must not sleep. @w is NULL if @g was drained. */
typedef void gmp_finish_fn(struct gmp_worker *w, struct gmp_g *g);

struct gmp_ksched;

#define GMP_G_CACHE_MAX 64

/* A P's free Gs, for the M that holds it. */
struct gmp_g_cache {
	struct gmp_list list;
} ____cacheline_aligned;

struct gmp_ksched_ops {
	size_t worker_size;
	/* Free Gs stay in the caches until the end, so a stale pointer still finds a G. */
	bool keep_gs;

	/* Calls gmp_g_execute(). */
	void (*execute)(struct gmp_worker *w, struct gmp_g *g);

	/* The rest are optional. A new kthread's first act, and its last if that returned 0. */
	int (*start)(struct gmp_worker *w);
	void (*stop)(struct gmp_worker *w);
	/* Between Gs, on waking and once a time slice. */
	void (*refresh)(struct gmp_worker *w);
	/* Makes known the results that nr_held counts, and zeroes it. Must not sleep. */
	void (*publish)(struct gmp_worker *w);
	/* The scheduler is closed and its last thread is gone. Under keeper_lock; may recur. */
	void (*deserted)(struct gmp_ksched *ks);
};

struct gmp_ksched {
	struct gmp_sched sched;
	const struct gmp_ksched_ops *ops; /* C */
	struct kmem_cache *slab;	  /* C: of the use's own G */
	struct gmp_g_cache *gfree;	  /* C: one for each P */
	struct gmp_work work;

	struct gmp_timings timings ____cacheline_aligned;

	struct gmp_lock pool_lock ____cacheline_aligned;
	struct gmp_list pool; /* pool_lock: free Gs on their way back to producers */

	struct mutex keeper_lock ____cacheline_aligned; /* K */
	struct task_struct __rcu *keeper;		/* K: its CPU mask bounds the Ms' */
	struct list_head workers; /* K: each stays until its thread has vanished */
	bool closed;		  /* K: it takes no more keepers */
	int error;		  /* why the last M that could not be made was not */
};

static inline struct gmp_ksched *gmp_ksched_of(struct gmp_sched *s)
{
	return container_of(s, struct gmp_ksched, sched);
}

/* g.c */

/* Gs that the caller has made runnable, and has yet to submit. All zeroes is empty. */
struct gmp_runnable {
	struct gmp_list at[GMP_NR_PRIORITIES];
};

int gmp_ksched_init(struct gmp_ksched *ks, const struct gmp_sched_params *params,
		    const struct gmp_ksched_ops *ops, struct kmem_cache *slab);
void gmp_ksched_destroy(struct gmp_ksched *ks);
bool gmp_ksched_drain(struct gmp_ksched *ks, gmp_finish_fn *finish);

struct gmp_g *gmp_g_alloc(struct gmp_ksched *ks, struct gmp_list *cache, gfp_t gfp);
void gmp_g_cache_flush(struct gmp_ksched *ks, struct gmp_list *cache);
void gmp_g_submit(struct gmp_ksched *ks, struct gmp_runnable *batch);
void gmp_g_submit_next(struct gmp_ksched *ks, struct gmp_worker *w, struct gmp_g *g);
void gmp_g_requeue(struct gmp_worker *w, struct gmp_g *g, enum gmp_step step);
void gmp_g_ready(struct gmp_ksched *ks, struct gmp_g *g);
void gmp_g_ready_onto(struct gmp_ksched *ks, struct gmp_g *g, struct gmp_runnable *batch);
void gmp_g_interrupt(struct gmp_ksched *ks, struct gmp_g *g);

/* Frees an idle G. */
static inline void gmp_g_free(struct gmp_ksched *ks, struct gmp_list *cache, struct gmp_g *g)
{
	struct gmp_list one = {};
	struct gmp_list *to = cache ?: &one;

	gmp_list_push(to, &g->link);
	if (!cache || cache->len >= GMP_G_CACHE_MAX)
		gmp_g_cache_flush(ks, to);
}

/* Each status gives a G one owner: even a waiting G has only one waker, by its permit. */
static __always_inline void gmp_g_move(struct gmp_ksched *ks, struct gmp_g *g, u32 from, u32 to)
{
	WARN_ON_ONCE(gmp_state_move(GMP_G_GRAPH, &g->status, from, to, GMP_MOVE_OWNED,
				    &ks->sched.shared->refused));
	trace_gmp_g_status(&ks->sched, g, from, to);
	if (to == GMP_G_RUNNABLE)
		gmp_observe_ready(&ks->timings, g);
}

/* worker.c */

int gmp_worker_create(struct gmp_ksched *ks);
void gmp_worker_blocked(struct gmp_m *m); /* for gmp_sched_ops */
void gmp_worker_resumed(struct gmp_m *m, bool had_blocked);

/* An M may hold results back while it goes from one brief G to the next, and no longer. */
static inline void gmp_worker_publish(struct gmp_worker *w)
{
	if (w->nr_held)
		gmp_ksched_of(w->m.sched)->ops->publish(w);
}

/* Before a step that may take longer than waking another M would: the work behind it gets one. */
static inline void gmp_worker_settle(struct gmp_worker *w)
{
	gmp_worker_publish(w);
	if (gmp_spin_end(&gmp_ksched_of(w->m.sched)->work, &w->shared))
		gmp_sched_wake(w->m.sched, NULL);
}

/*
 * For a thread that has been waiting for Gs since @start, by local_clock(). While Ms are
 * at work elsewhere and nobody wants this CPU, a short wait is cheaper awake.
 */
static inline bool gmp_ksched_worth_spinning(const struct gmp_ksched *ks, u64 start, u64 timeout)
{
	const struct gmp_shared *sh = ks->sched.shared;

	return READ_ONCE(sh->nr_wakeable) < READ_ONCE(ks->sched.nr_live) && single_task_running() &&
	       local_clock() - start < min_t(u64, timeout, READ_ONCE(sh->spin_ns));
}

void gmp_worker_record(struct gmp_worker *w, enum gmp_trace_what what, const char *name, u64 tag,
		       enum gmp_step step);

/* A step of @g begins. */
static inline void gmp_worker_trace_run(struct gmp_worker *w, const struct gmp_g *g,
					const char *name, u64 tag)
{
	trace_gmp_g_run(&w->m, g, name, tag);
	if (trace_gmp_batch_enabled())
		gmp_worker_record(w, GMP_TRACE_RUN, name, tag, 0);
}

static inline void gmp_worker_trace_stop(struct gmp_worker *w, enum gmp_step step)
{
	trace_gmp_g_stop(&w->m, step);
	if (trace_gmp_batch_enabled())
		gmp_worker_record(w, GMP_TRACE_STOP, "", 0, step);
}

/* From a G's own code into the runtime, where the P cannot be taken, and back. */
static inline void gmp_worker_enter(struct gmp_worker *w)
{
	WRITE_ONCE(w->shared.in_g, 0);
	barrier();
}

static inline void gmp_worker_leave(struct gmp_worker *w)
{
	barrier();
	WRITE_ONCE(w->shared.in_g, 1);
}

/* In the runtime: the P that @w holds, or NULL. */
static inline struct gmp_p *gmp_worker_p(const struct gmp_worker *w)
{
	return READ_ONCE(w->shared.p) ? w->m.p : NULL;
}

/* In the runtime: the cache for gmp_g_alloc() and gmp_g_free(). */
static inline struct gmp_list *gmp_worker_cache(const struct gmp_worker *w)
{
	struct gmp_p *p = gmp_worker_p(w);

	return p ? &gmp_ksched_of(p->sched)->gfree[p->id].list : NULL;
}

/* keeper.c */

int gmp_keeper_run(struct gmp_ksched *ks);
bool gmp_keeper_staffed(struct gmp_ksched *ks);
void gmp_keeper_fail(struct gmp_ksched *ks, int err);
void gmp_keeper_close(struct gmp_ksched *ks);
void gmp_keeper_adopt(struct gmp_ksched *ks, struct gmp_worker *w);
void gmp_keeper_forget(struct gmp_ksched *ks, struct gmp_worker *w);
struct task_struct *gmp_keeper_get(struct gmp_ksched *ks);

#endif
