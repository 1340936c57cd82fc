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
#include <linux/random.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "probe.h"
#include "sched.h"
#include "trace.h"

static DEFINE_READ_MOSTLY_HASHTABLE(ms, 12);
static DEFINE_SPINLOCK(ms_lock);
static unsigned long salt __ro_after_init;

DEFINE_PER_CPU(const struct gmp_sched *, gmp_cpu_user);

/* Users see Ms listed in the table's order, which must not tell them where a task is. */
static unsigned long key_of(const struct task_struct *task)
{
	return (unsigned long)task + salt;
}

/* Under RCU. A thread that has called exec may have been an M before: this is its latest. */
struct gmp_m *gmp_m_of(const struct task_struct *task)
{
	struct gmp_m *m;

	hash_for_each_possible_rcu_notrace(ms, m, hash, key_of(task)) {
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
	m = gmp_m_of(current);
	rcu_read_unlock();
	return m;
}

/* When a thread is stopped, traced or frozen, so are those who could take over. */
static bool is_blocked(struct task_struct *task)
{
	return gmp_task_sleeps(task) && !task_is_stopped_or_traced(task) &&
	       !(READ_ONCE(task->__state) & TASK_FROZEN) &&
	       !(READ_ONCE(task->jobctl) & JOBCTL_TRAP_FREEZE);
}

/* A user thread that sleeps outside a system call has taken a page fault. */
static void trace_block(struct gmp_m *m)
{
	bool kernel = m->task->flags & PF_KTHREAD;

	trace_gmp_block(m, kernel, kernel ? -1 : syscall_get_nr(m->task, task_pt_regs(m->task)));
}

static noinline void switch_ms(struct task_struct *prev, struct task_struct *next)
{
	struct gmp_m *m = gmp_m_of(prev), *next_m = gmp_m_of(next);
	const struct gmp_sched *user = next_m ? next_m->sched : NULL;

	/* Other CPUs read it, so a switch between two outsiders leaves its cache line clean. */
	if (__this_cpu_read(gmp_cpu_user) != user)
		WRITE_ONCE(*this_cpu_ptr(&gmp_cpu_user), user);
	if (m && READ_ONCE(m->shared->in_g) && is_blocked(prev)) {
		WRITE_ONCE(m->blocked, true);
		if (m->sched->ops->blocked)
			m->sched->ops->blocked(m);
		if (trace_gmp_block_enabled())
			trace_block(m);
		gmp_m_lend(m);
	} else if (m && !gmp_task_sleeps(prev) && (next_m || !(next->flags & PF_KTHREAD))) {
		/* The kernel's own threads are seldom long enough to be worth moving work for. */
		gmp_m_descheduled(m);
	}
	m = next_m;
	if (m) {
		if (m->blocked)
			trace_gmp_unblock(READ_ONCE(m->p), m->id);
		gmp_m_reclaim(m);
		if (m->sched->ops->resumed)
			m->sched->ops->resumed(m, m->blocked);
		WRITE_ONCE(m->blocked, false);
	}
}

static bool may_be_m(const struct task_struct *task)
{
	return !hlist_empty(&ms[hash_min(key_of(task), HASH_BITS(ms))]);
}

/* All that other programs pay for, so it needs no stack frame. */
static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	if (__this_cpu_read(gmp_cpu_user) || may_be_m(prev) || may_be_m(next))
		switch_ms(prev, next);
}

void gmp_hook_watch(struct gmp_m *m)
{
	spin_lock(&ms_lock);
	hash_add_rcu(ms, &m->hash, key_of(m->task));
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

static struct gmp_probe probe = { .name = "sched_switch", .fn = on_switch };

/* Blocks are seen from now until the matching gmp_hook_put(). May sleep. */
int gmp_hook_get(void)
{
	return gmp_probe_get(&probe);
}

void gmp_hook_put(void)
{
	gmp_probe_put(&probe);
}

int __init gmp_hook_init(void)
{
	salt = get_random_long();
	return gmp_probe_init(&probe);
}

void gmp_hook_exit(void)
{
	gmp_probe_exit(&probe);
}
