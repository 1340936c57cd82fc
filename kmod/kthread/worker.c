// SPDX-License-Identifier: GPL-2.0
/*
 * A kthread M: park, pin to the P's CPU, run Gs until there are none, repeat.
 *
 * It pins itself, after ops->start and each time it is given a P, rather than
 * being bound at birth: a bound kthread cannot join a cpuset, and hotplug or a
 * cpuset edit may undo the pin at any time.
 *
 * Unlike Go's, an M does not stop spinning as soon as it finds a G. While its Gs
 * are shorter than a wake-up it is as good as a searcher, so producers go on waking
 * nobody. It stops for a longer G, when it blocks, and at the end of a time slice.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "kthread/kthread.h"

static struct gmp_worker *worker_of(struct gmp_m *m)
{
	return container_of(m, struct gmp_worker, m);
}

/* set_cpus_allowed_ptr() ignores cpusets, so a client's M stays in the keeper's by itself. */
static const struct cpumask *worker_place(struct gmp_worker *w, struct task_struct *keeper)
{
	int cpu = READ_ONCE(w->m.p->cpu);

	if (!cpu_active(cpu) || (w->m.sched->mm && !cpumask_test_cpu(cpu, &keeper->cpus_mask)))
		return &keeper->cpus_mask;
	return cpumask_of(cpu);
}

static void worker_refresh(struct gmp_worker *w, struct gmp_ksched *ks)
{
	struct task_struct *keeper;
	bool pinned;

	if (ks->ops->refresh)
		ks->ops->refresh(w);

	rcu_read_lock();
	keeper = rcu_dereference(ks->keeper);
	pinned = !keeper || cpumask_equal(&current->cpus_mask, worker_place(w, keeper));
	rcu_read_unlock();
	keeper = pinned ? NULL : gmp_keeper_get(ks);
	if (keeper) {
		set_cpus_allowed_ptr(current, worker_place(w, keeper));
		put_task_struct(keeper);
	}
}

static struct gmp_link *worker_search(struct gmp_worker *w, struct gmp_work *work, struct gmp_p *p)
{
	struct gmp_p_shared *ps = p->shared;
	u64 until = local_clock() + READ_ONCE(work->shared->spin_ns);
	struct gmp_link *g;

	gmp_worker_publish(w);
	if (!gmp_spin_begin(work, &w->shared))
		return NULL;
	for (;;) {
		g = gmp_work_get(work, ps);
		if (!g) {
			g = gmp_work_steal(work, ps);
			if (g && trace_gmp_steal_enabled())
				trace_gmp_steal(p, ktime_get_ns(), gmp_runq_len(&ps->runq) + 1);
		}
		/* Never spin on a CPU that somebody else wants. */
		if (g || !single_task_running() || local_clock() > until)
			return g;
		cpu_relax();
	}
}

static void worker_flush_signals(void)
{
	clear_notify_signal();
	flush_signals(current);
}

/* Runs Gs for as long as there are some and the P is ours. */
static void worker_schedule(struct gmp_worker *w, struct gmp_ksched *ks)
{
	struct gmp_work *work = &ks->work;
	unsigned long slice = jiffies - gmp_p_is_overdue(w->m.p);
	struct gmp_link *g;
	struct gmp_p *p;

	worker_refresh(w, ks);
	gmp_p_report_backlog(w->m.p);
	while ((p = gmp_worker_p(w)) && !READ_ONCE(p->offline)) {
		/* Meant for the last step; or it is a dismissal, which we then see. */
		if (signal_pending(current))
			worker_flush_signals();
		if (READ_ONCE(w->m.dismissed))
			break;
		g = NULL;
		if (time_is_before_jiffies(slice)) {
			slice = jiffies;
			gmp_batch_flush(&w->batch, &w->m);
			gmp_worker_settle(w);
			worker_refresh(w, ks);
			g = gmp_work_end_slice(work, p->shared);
			gmp_p_report_backlog(p);
		}
		g = g ?: gmp_work_get(work, p->shared) ?: worker_search(w, work, p);
		if (!g)
			break;
		gmp_count(&p->shared->switches, 1);
		gmp_observe_run(&ks->timings, g, p);
		ks->ops->execute(w, container_of(g, struct gmp_g, link));
		if (need_resched()) {
			gmp_worker_settle(w);
			cond_resched();
		}
	}
	gmp_worker_publish(w);
	gmp_spin_end(work, &w->shared);
	gmp_batch_flush(&w->batch, &w->m);
}

/* Module text must outlive the thread, so somebody else waits for it and drops its references. */
static void worker_reap(struct work_struct *work)
{
	struct gmp_worker *w = container_of(work, struct gmp_worker, reap);

	kthread_stop(w->m.task);
	/* That returns halfway through the exit, while the thread still counts in its cgroup. */
	while (pid_alive(w->m.task))
		usleep_idle_range(20, 200);
	gmp_keeper_forget(gmp_ksched_of(w->m.sched), w);
	gmp_m_destroy(&w->m);
	kfree_rcu(w, rcu);
}

static int worker_thread(void *arg)
{
	struct gmp_worker *w = arg;
	struct gmp_sched *s = w->m.sched;
	struct gmp_ksched *ks = gmp_ksched_of(s);
	int err = ks->ops->start ? ks->ops->start(w) : 0;

	if (!err) {
		worker_refresh(w, ks);
		while ((err = gmp_m_park(&w->m)) != -ECANCELED) {
			if (err)
				worker_flush_signals();
			else
				worker_schedule(w, ks);
		}
		if (ks->ops->stop)
			ks->ops->stop(w);
	} else {
		gmp_keeper_fail(ks, err);
	}

	/* Queued first, so that an rmmod which this allows will wait for the thread. */
	queue_work(gmp_wq, &w->reap);
	gmp_quota_uncharge(s->quota, GMP_QUOTA_KTHREADS, 1);
	if (s->mm)
		module_put(THIS_MODULE);
	gmp_m_remove(&w->m);
	return 0;
}

int gmp_worker_create(struct gmp_ksched *ks)
{
	struct gmp_sched *s = &ks->sched;
	struct task_struct *task;
	struct gmp_worker *w;
	int err;

	err = gmp_quota_charge(s->quota, GMP_QUOTA_KTHREADS, 1);
	if (err)
		return err;
	err = -ENOMEM;
	w = kzalloc(ks->ops->worker_size, GFP_KERNEL_ACCOUNT);
	if (!w)
		goto uncharge;
	err = gmp_m_init(&w->m, s);
	if (err)
		goto free;
	task = kthread_create_on_node(worker_thread, w, cpu_to_node(READ_ONCE(w->m.p->cpu)),
				      "gmp%llu/%u", s->id, w->m.id);
	if (IS_ERR(task)) {
		err = PTR_ERR(task);
		goto destroy;
	}

	/* A client's M may be stuck in a file system long after the file is closed. */
	if (s->mm)
		__module_get(THIS_MODULE);
	INIT_WORK(&w->reap, worker_reap);
	gmp_m_add(&w->m, task, &w->shared);
	gmp_keeper_adopt(ks, w);
	wake_up_process(task);
	return 0;

destroy:
	gmp_m_destroy(&w->m);
free:
	kfree(w);
uncharge:
	gmp_quota_uncharge(s->quota, GMP_QUOTA_KTHREADS, 1);
	return err;
}

void gmp_worker_record(struct gmp_worker *w, enum gmp_trace_what what, const char *name, u64 tag,
		       enum gmp_step step)
{
	struct gmp_trace_record record = {
		.at = ktime_get_mono_fast_ns(), .id = tag, .what = what, .left = step
	};

	strscpy(record.name, name, sizeof(record.name));
	gmp_batch_add(&w->batch, &w->m, &record);
}

void gmp_worker_blocked(struct gmp_m *m)
{
	struct gmp_ksched *ks = gmp_ksched_of(m->sched);

	gmp_batch_flush(&worker_of(m)->batch, m);
	gmp_g_move(ks, worker_of(m)->curg, GMP_G_RUNNING, GMP_G_SYSCALL);
	if (gmp_spin_end(&ks->work, m->shared))
		irq_work_queue(&m->p->retake);
}

void gmp_worker_resumed(struct gmp_m *m, bool had_blocked)
{
	if (had_blocked)
		gmp_g_move(gmp_ksched_of(m->sched), worker_of(m)->curg, GMP_G_SYSCALL,
			   GMP_G_RUNNING);
}
