// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a scheduler, and the list of all of them.
 *
 *	init -> publish -> unpublish -> put ... last put -> ops->free -> destroy
 *
 * Unpublishing is prompt, so that a client is out of the stat file when its
 * descriptor closes. The rest waits for RCU and for stragglers, on gmp_wq.
 */
#include <linux/cred.h>
#include <linux/rculist.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "sched.h"

LIST_HEAD(gmp_scheds);
DEFINE_MUTEX(gmp_scheds_lock); /* nests inside the CPU hotplug lock */
struct workqueue_struct *gmp_wq;

static u64 next_id; /* gmp_scheds_lock */

BLOCKING_NOTIFIER_HEAD(gmp_sched_notifier);

static int sched_charge(struct gmp_sched *s, size_t bytes)
{
	int err;

	s->uid = current_uid();
	s->quota = gmp_quota_get(gmp_quota_user(s->uid, current_user_ns()));
	if (!s->quota)
		return -ENOMEM;
	err = gmp_quota_charge(s->quota, GMP_QUOTA_SCHEDS, 1);
	if (err)
		goto put;
	err = gmp_quota_charge(s->quota, GMP_QUOTA_BYTES, bytes);
	if (err)
		goto uncharge_sched;
	err = gmp_hook_get();
	if (err)
		goto uncharge_bytes;

	s->bytes = bytes;
	s->pid = get_pid(task_tgid(current));
	s->mm = current->mm;
	mmgrab(s->mm);
	return 0;

uncharge_bytes:
	gmp_quota_uncharge(s->quota, GMP_QUOTA_BYTES, bytes);
uncharge_sched:
	gmp_quota_uncharge(s->quota, GMP_QUOTA_SCHEDS, 1);
put:
	gmp_quota_put(s->quota);
	return err;
}

static void sched_uncharge(struct gmp_sched *s)
{
	if (!s->mm)
		return;
	mmdrop(s->mm);
	put_pid(s->pid);
	gmp_hook_put();
	gmp_quota_uncharge(s->quota, GMP_QUOTA_BYTES, s->bytes);
	gmp_quota_uncharge(s->quota, GMP_QUOTA_SCHEDS, 1);
	gmp_quota_put(s->quota);
}

static void sched_free_workfn(struct work_struct *work)
{
	struct gmp_sched *s = container_of(work, struct gmp_sched, free_work);

	/* Outlast readers of gmp_scheds, and switch hooks that still saw one of its Ms. */
	synchronize_rcu();
	s->ops->free(s);
}

/*
 * Sets up a zeroed scheduler, with one reference. Undo it with
 * gmp_sched_destroy() until it is published, and with gmp_sched_put() afterwards.
 */
int gmp_sched_init(struct gmp_sched *s, const struct gmp_sched_params *params)
{
	bool resident = params->ops->resident;
	unsigned int i, n = resident ? cpumask_weight(params->cpus) : params->nr_procs;
	size_t shared_size = struct_size(s->shared, p, n) + params->shared_tail;
	int err, cpu = -1;

	if (!n)
		return -EINVAL;
	if (params->client) {
		size_t bytes = shared_size + params->sparse + n * sizeof(*s->p) + params->bytes;

		if (sched_charge(s, bytes)) {
			/* Schedulers that the user has just closed may still be charged. */
			gmp_scheds_settle();
			err = sched_charge(s, bytes);
			if (err)
				return err;
		}
	}
	s->ops = params->ops;
	s->nr_procs = n;
	s->p = kvcalloc(n, sizeof(*s->p), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	for (i = 0; s->p && i < n; i++) {
		cpu = resident ? cpumask_next(cpu, params->cpus) : raw_smp_processor_id();
		s->p[i].cpu = cpu;
	}
	if (!s->p || gmp_shared_alloc(s, shared_size, params->sparse)) {
		kvfree(s->p);
		sched_uncharge(s);
		return -ENOMEM;
	}

	s->max_ms = params->max_ms;
	s->wishes.requested = params->nr_live;
	spin_lock_init(&s->lock);
	INIT_LIST_HEAD(&s->ms);
	for (i = 0; i < GMP_NR_PRIORITIES; i++)
		INIT_LIST_HEAD(&s->ready[i]);
	ida_init(&s->m_ids);
	init_waitqueue_head(&s->keeper);
	init_waitqueue_head(&s->still);
	kref_init(&s->ref);
	INIT_WORK(&s->free_work, sched_free_workfn);
	for (i = 0; i < n; i++)
		gmp_p_init(&s->p[i], s, i);
	return 0;
}

void gmp_sched_destroy(struct gmp_sched *s)
{
	struct gmp_p *p;

	WARN_ON_ONCE(s->nr_ms);
	gmp_for_each_p(p, s)
		irq_work_sync(&p->retake);
	ida_destroy(&s->m_ids);
	gmp_shared_free(s);
	kvfree(s->p);
	sched_uncharge(s);
}

/* Brings the Ps to life. */
void gmp_sched_publish(struct gmp_sched *s)
{
	mutex_lock(&gmp_scheds_lock);
	s->id = next_id++;
	s->born = ktime_get_ns();
	gmp_policy_inherit(s);
	list_add_tail_rcu(&s->node, &gmp_scheds);
	blocking_notifier_call_chain(&gmp_sched_notifier, GMP_SCHED_CREATED, s);
	mutex_unlock(&gmp_scheds_lock);
}

void gmp_sched_unpublish(struct gmp_sched *s)
{
	mutex_lock(&gmp_scheds_lock);
	list_del_rcu(&s->node);
	blocking_notifier_call_chain(&gmp_sched_notifier, GMP_SCHED_CLOSED, s);
	mutex_unlock(&gmp_scheds_lock);
}

static void sched_last_put(struct kref *ref)
{
	queue_work(gmp_wq, &container_of(ref, struct gmp_sched, ref)->free_work);
}

/* Any context but the switch hook. */
void gmp_sched_put(struct gmp_sched *s)
{
	kref_put(&s->ref, sched_last_put);
}

/* Waits until the clients that have closed so far are freed, but for any with a stuck M. */
void gmp_scheds_settle(void)
{
	flush_workqueue(gmp_wq); /* their Ms, the last of which queues... */
	flush_workqueue(gmp_wq); /* ...the scheduler */
}

int gmp_scheds_init(void)
{
	gmp_wq = alloc_workqueue("gmp_cleanup", WQ_UNBOUND, 0);
	return gmp_wq ? 0 : -ENOMEM;
}

void gmp_scheds_exit(void)
{
	destroy_workqueue(gmp_wq);
}
