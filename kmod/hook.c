// SPDX-License-Identifier: GPL-2.0
/*
 * Seeing an M block: a probe on the sched_switch tracepoint.
 *
 * The probe runs on every context switch of the machine, so it is attached only
 * while somebody has Gs to run, and costs other programs two hash lookups.
 * Preempt notifiers would cost them nothing, but only a thread itself can remove
 * one, so a sleeping former client would pin the module. Nothing outside this
 * file knows how blocks are detected.
 */
#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>

#include <asm/syscall.h>

#include "compat.h"
#include "sched.h"
#include "trace.h"

/* Attaching patches kernel text, so stay attached across a run of short-lived clients. */
#define LINGER (2 * HZ)

static DEFINE_READ_MOSTLY_HASHTABLE(ms, 12);
static DEFINE_SPINLOCK(ms_lock);

static struct tracepoint *sched_switch;
static DEFINE_MUTEX(attach_lock);
static unsigned int users; /* attach_lock */
static bool attached;	   /* attach_lock */

static struct gmp_m *m_of(const struct task_struct *task)
{
	struct gmp_m *m;

	hash_for_each_possible_rcu_notrace(ms, m, hash, (unsigned long)task) {
		if (m->task == task)
			return m;
	}
	return NULL;
}

/* The calling thread's M, or NULL. It lasts as long as the caller keeps it from being removed. */
struct gmp_m *gmp_m_current(void)
{
	struct gmp_m *m;

	rcu_read_lock();
	m = m_of(current);
	rcu_read_unlock();
	return m;
}

/* When a thread is stopped, traced or frozen, so are those who could take over. */
static bool is_blocked(struct task_struct *task)
{
	return gmp_task_sleeps(task) && !task_is_stopped_or_traced(task) &&
	       !(READ_ONCE(task->__state) & TASK_FROZEN) && !(task->jobctl & JOBCTL_TRAP_FREEZE);
}

/* A user thread that sleeps outside a system call has taken a page fault. */
static void trace_block(struct gmp_m *m)
{
	bool kernel = m->task->flags & PF_KTHREAD;

	trace_gmp_block(m, kernel, kernel ? -1 : syscall_get_nr(m->task, task_pt_regs(m->task)));
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct gmp_m *m = m_of(prev);

	if (m && READ_ONCE(m->shared->in_g) && is_blocked(prev)) {
		m->blocked = true;
		if (m->sched->ops->blocked)
			m->sched->ops->blocked(m);
		if (trace_gmp_block_enabled())
			trace_block(m);
		gmp_m_lend(m);
	}
	m = m_of(next);
	if (m) {
		if (m->blocked)
			trace_gmp_unblock(m->p, m->id);
		gmp_m_reclaim(m);
		if (m->sched->ops->resumed)
			m->sched->ops->resumed(m, m->blocked);
		m->blocked = false;
	}
}

void gmp_hook_watch(struct gmp_m *m)
{
	spin_lock(&ms_lock);
	hash_add_rcu(ms, &m->hash, (unsigned long)m->task);
	spin_unlock(&ms_lock);
}

void gmp_hook_unwatch(struct gmp_m *m)
{
	spin_lock(&ms_lock);
	hash_del_rcu(&m->hash);
	spin_unlock(&ms_lock);
}

/*
 * Visits every scheduler's Ms, from a zeroed @at. If @visit, which must not sleep,
 * returns nonzero, the next call begins with that M.
 */
void gmp_hook_each_m(struct gmp_m_cursor *at, int (*visit)(const struct gmp_m *m, void *arg),
		     void *arg)
{
	for (; at->bucket < HASH_SIZE(ms); at->bucket++, at->done = 0) {
		unsigned int i = 0;
		struct gmp_m *m;

		if (hlist_empty(&ms[at->bucket]))
			continue;
		spin_lock(&ms_lock); /* RCU would not keep the M's task */
		hlist_for_each_entry(m, &ms[at->bucket], hash) {
			if (i >= at->done && visit(m, arg))
				break;
			i++;
		}
		spin_unlock(&ms_lock);
		at->done = i;
		if (m)
			return;
		cond_resched();
	}
}

static void detach_workfn(struct work_struct *work)
{
	mutex_lock(&attach_lock);
	if (attached && !users) {
		tracepoint_probe_unregister(sched_switch, on_switch, NULL);
		attached = false;
	}
	mutex_unlock(&attach_lock);
}

static DECLARE_DELAYED_WORK(detach_work, detach_workfn);

/* Blocks are seen from now until the matching gmp_hook_put(). May sleep. */
int gmp_hook_get(void)
{
	int err = 0;

	mutex_lock(&attach_lock);
	if (!attached)
		err = tracepoint_probe_register(sched_switch, on_switch, NULL);
	if (!err) {
		attached = true;
		users++;
	}
	mutex_unlock(&attach_lock);
	return err;
}

void gmp_hook_put(void)
{
	mutex_lock(&attach_lock);
	if (!--users)
		mod_delayed_work(system_wq, &detach_work, LINGER);
	mutex_unlock(&attach_lock);
}

static void find_sched_switch(struct tracepoint *tp, void *unused)
{
	if (!strcmp(tp->name, "sched_switch"))
		sched_switch = tp;
}

int gmp_hook_init(void)
{
	for_each_kernel_tracepoint(find_sched_switch, NULL);
	return sched_switch ? 0 : -ENODEV;
}

void gmp_hook_exit(void)
{
	cancel_delayed_work_sync(&detach_work);
	detach_workfn(NULL);
	tracepoint_synchronize_unregister();
}
