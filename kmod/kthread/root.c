// SPDX-License-Identifier: GPL-2.0
/*
 * The root scheduler: a P and a resident kthread on every CPU, for as long as the
 * module is loaded. It runs our own housekeeping and other modules' Gs.
 */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "gmpsched.h"
#include "kthread/execute.h"
#include "kthread/root.h"

/* How many Gs may be blocked at once before the rest wait. */
#define ROOT_SPARES 512

struct gmp_group {
	atomic_t pending;
};

struct root_g {
	struct gmp_g g;
	struct gmp_group *group;
	void (*fn)(void *arg);
	void *arg;
};

static struct gmp_ksched root;
static struct task_struct *keeper;
static struct kmem_cache *slab;

static enum gmp_step root_run(struct gmp_worker *w, struct gmp_g *g)
{
	struct root_g *rg = container_of(g, struct root_g, g);

	if (trace_gmp_g_run_enabled() || trace_gmp_batch_enabled()) {
		char name[GMP_TRACE_NAME];

		snprintf(name, sizeof(name), "%ps", rg->fn);
		gmp_worker_trace_run(w, g, name, 0);
	}
	gmp_worker_settle(w);
	rg->fn(rg->arg);
	return GMP_STEP_DONE;
}

static void root_finish(struct gmp_worker *w, struct gmp_g *g)
{
	struct gmp_group *group = container_of(g, struct root_g, g)->group;

	/* wake_up_var() uses only the address, so the group may be freed by now. */
	if (atomic_dec_and_test(&group->pending))
		wake_up_var(&group->pending);
}

static void root_execute(struct gmp_worker *w, struct gmp_g *g)
{
	gmp_g_execute(w, g, root_run, root_finish);
}

/* The caller's worker, if the caller is a root G. */
static struct gmp_worker *root_current(void)
{
	struct gmp_m *m = in_task() && current->flags & PF_KTHREAD ? gmp_m_current() : NULL;

	return m && m->sched == &root.sched ? container_of(m, struct gmp_worker, m) : NULL;
}

int gmp_group_go(struct gmp_group *group, void (*fn)(void *arg), void *arg, gfp_t gfp)
{
	struct gmp_worker *w = root_current();
	struct gmp_g *g = NULL;
	struct root_g *rg;

	if (w) {
		gmp_worker_enter(w);
		g = gmp_g_alloc(&root, gmp_worker_cache(w), GFP_NOWAIT | __GFP_NOWARN);
		gmp_worker_leave(w);
	}
	g = g ?: gmp_g_alloc(&root, NULL, gfp);
	if (!g)
		return -ENOMEM;
	rg = container_of(g, struct root_g, g);
	rg->group = group;
	rg->fn = fn;
	rg->arg = arg;
	atomic_inc(&group->pending);
	gmp_g_move(&root, g, GMP_G_IDLE, GMP_G_RUNNABLE);

	if (w)
		gmp_worker_enter(w);
	gmp_g_submit_next(&root, w, g);
	if (w)
		gmp_worker_leave(w);
	return 0;
}
EXPORT_SYMBOL_GPL(gmp_group_go);

struct gmp_group *gmp_group_create(void)
{
	struct gmp_group *group = kzalloc(sizeof(*group), GFP_KERNEL);
	int err;

	if (!group)
		return ERR_PTR(-ENOMEM);
	err = gmp_hook_get();
	if (err) {
		kfree(group);
		return ERR_PTR(err);
	}
	return group;
}
EXPORT_SYMBOL_GPL(gmp_group_create);

void gmp_group_wait(struct gmp_group *group)
{
	u64 start = local_clock();

	/* A G would spin on the P that its own Gs are queued on. */
	if (!root_current()) {
		while (atomic_read(&group->pending) &&
		       gmp_ksched_worth_spinning(&root, start, U64_MAX))
			cpu_relax();
	}
	wait_var_event(&group->pending, !atomic_read_acquire(&group->pending));
}
EXPORT_SYMBOL_GPL(gmp_group_wait);

void gmp_group_destroy(struct gmp_group *group)
{
	gmp_group_wait(group);
	gmp_hook_put();
	kfree(group);
}
EXPORT_SYMBOL_GPL(gmp_group_destroy);

static int root_keep(void *unused)
{
	return gmp_keeper_run(&root);
}

static void root_free(struct gmp_sched *s)
{
	gmp_ksched_destroy(&root);
	kmem_cache_destroy(slab);
}

static const struct gmp_sched_ops root_sched_ops = {
	.kind = "root",
	.resident = true,
	.blocked = gmp_worker_blocked,
	.resumed = gmp_worker_resumed,
	.free = root_free,
};

static const struct gmp_ksched_ops root_ops = {
	.worker_size = sizeof(struct gmp_worker),
	.execute = root_execute,
};

int gmp_root_init(void)
{
	const struct gmp_sched_params params = {
		.ops = &root_sched_ops,
		.cpus = cpu_possible_mask,
		.max_ms = num_possible_cpus() + ROOT_SPARES,
	};
	int err;

	slab = KMEM_CACHE(root_g, SLAB_HWCACHE_ALIGN);
	if (!slab)
		return -ENOMEM;
	err = gmp_ksched_init(&root, &params, &root_ops, slab);
	if (err) {
		kmem_cache_destroy(slab);
		return err;
	}
	gmp_sched_publish(&root.sched);

	keeper = kthread_run(root_keep, NULL, "gmp_keeper");
	if (IS_ERR(keeper)) {
		gmp_sched_unpublish(&root.sched);
		gmp_sched_put(&root.sched);
		return PTR_ERR(keeper);
	}
	/* When insmod returns, every CPU's M is pinned and parked. */
	wait_event(root.sched.keeper, gmp_keeper_staffed(&root) || READ_ONCE(root.error));
	err = READ_ONCE(root.error);
	if (err)
		gmp_root_exit();
	return err;
}

/* Every group is gone, so no G is left. gmp_scheds_exit() finishes the job. */
void gmp_root_exit(void)
{
	struct gmp_sched *s = &root.sched;

	gmp_sched_unpublish(s);
	kthread_stop(keeper);
	wait_event(s->keeper, !READ_ONCE(s->nr_ms));
	gmp_sched_put(s);
}
