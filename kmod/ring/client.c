// SPDX-License-Identifier: GPL-2.0
/*
 * Making a kthread as much like a thread of the client as it can be.
 *
 * For its life an M uses the client's address space, which the keeper keeps alive
 * anyway, and follows the keeper's cgroups. For each G it takes on what the
 * submitter had at the time: credentials, file size limit, CPU and I/O priority.
 * Those rarely change, so it sheds them only when a G needs others.
 */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/ioprio.h>
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <uapi/linux/sched/types.h>

#include "ring/internal.h"

/* Real-time policies are not passed on: they have budgets and limits of their own. */
static unsigned int current_policy(void)
{
	unsigned int policy = READ_ONCE(current->policy);

	return policy == SCHED_IDLE || policy == SCHED_BATCH ? policy : SCHED_NORMAL;
}

static int current_ioprio(void)
{
	return current->io_context ? READ_ONCE(current->io_context->ioprio) : IOPRIO_DEFAULT;
}

/* Makes ring->caller describe the calling thread. */
int gmp_caller_update(struct gmp_ring *ring)
{
	struct gmp_caller *new, *old = ring->caller;

	lockdep_assert_held(&ring->lock);
	if (old && old->cred == current_cred() && old->fsize == rlimit(RLIMIT_FSIZE) &&
	    old->nice == task_nice(current) && old->policy == current_policy() &&
	    old->ioprio == current_ioprio())
		return 0;

	new = kmalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	if (!new)
		return -ENOMEM;
	*new = (struct gmp_caller){
		.ring = ring,
		.id = old ? old->id + 1 : 1,
		.cred = get_current_cred(),
		.fsize = rlimit(RLIMIT_FSIZE),
		.nice = task_nice(current),
		.policy = current_policy(),
		.ioprio = current_ioprio(),
		.refs = 1,
	};
	ring->caller = new;
	gmp_caller_put(old);
	return 0;
}

void gmp_caller_put(struct gmp_caller *caller)
{
	if (!caller || --caller->refs)
		return;
	put_cred(caller->cred);
	kfree(caller);
}

static void act_for_nobody(struct gmp_ring_m *m)
{
	const struct cred *borrowed = current_cred();

	if (!m->caller_id)
		return;
	revert_creds(m->own_cred);
	put_cred(borrowed);
	m->caller_id = 0;
}

static int set_priority(unsigned int policy, int nice)
{
	struct sched_attr attr = { .sched_policy = policy, .sched_nice = nice };

	if (current->policy == policy && task_nice(current) == nice)
		return 0;
	return sched_setattr_nocheck(current, &attr);
}

int gmp_client_act_for(struct gmp_ring_m *m, const struct gmp_caller *caller)
{
	int err;

	gmp_worker_publish(&m->worker);
	act_for_nobody(m);
	err = set_priority(caller->policy, caller->nice);
	if (!err && IS_ENABLED(CONFIG_BLOCK) && current_ioprio() != caller->ioprio)
		err = set_task_ioprio(current, caller->ioprio);
	if (err)
		return err;
	/* Each kthread has limits of its own. */
	WRITE_ONCE(current->signal->rlim[RLIMIT_FSIZE].rlim_cur, caller->fsize);
	m->own_cred = override_creds(get_cred(caller->cred));
	m->caller_id = caller->id;
	return 0;
}

/* Equal for two threads if and only if they are in the same cgroups. */
static const void *cgroups_of(struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	return rcu_access_pointer(task->cgroups);
#else
	return NULL;
#endif
}

/* A kthread's allocations are charged to nobody, whatever its cgroup, unless it says whom. */
static void charge_to(struct gmp_ring_m *m, struct mem_cgroup *memcg)
{
	set_active_memcg(memcg);
	mem_cgroup_put(m->memcg);
	m->memcg = memcg;
}

/* A move can wait for an RCU grace period, so it is made only if the cgroups differ. */
static int join_keeper(struct gmp_ring_m *m)
{
	struct gmp_ring *ring = gmp_ring_of(m->worker.m.sched);
	struct task_struct *keeper;
	int err = 0;

	act_for_nobody(m); /* the client has no right to move a kthread */
	/* A keeper takes this lock on its way out, so its cgroups last while we hold it. */
	mutex_lock(&ring->cgroup_lock);
	keeper = READ_ONCE(m->worker.m.dismissed) ? NULL : gmp_keeper_get(&ring->ks);
	if (keeper) {
		m->cgroups = cgroups_of(keeper);
		if (m->cgroups != cgroups_of(current))
			err = cgroup_attach_task_all(keeper, current);
		err = err ?: set_priority(SCHED_NORMAL, task_nice(keeper));
		put_task_struct(keeper);
	}
	mutex_unlock(&ring->cgroup_lock);
	if (!err)
		charge_to(m, get_mem_cgroup_from_mm(ring->ks.sched.mm));
	return err;
}

int gmp_client_join(struct gmp_worker *w)
{
	struct mm_struct *mm = w->m.sched->mm;
	int err;

	if (!mmget_not_zero(mm))
		return -ESRCH;
	err = join_keeper(gmp_ring_m_of(w));
	if (err) {
		mmput(mm);
		return err;
	}
	kthread_use_mm(mm);
	allow_kernel_signal(SIGKILL);
	return 0;
}

/* Nothing tells a module that a process has been moved, so each M looks when it has work. */
void gmp_client_follow(struct gmp_worker *w)
{
	struct gmp_ring_m *m = gmp_ring_m_of(w);
	struct task_struct *keeper;
	bool moved;

	rcu_read_lock();
	keeper = rcu_dereference(gmp_ksched_of(w->m.sched)->keeper);
	moved = keeper && cgroups_of(keeper) != m->cgroups;
	rcu_read_unlock();
	if (moved && join_keeper(m))
		m->cgroups = NULL; /* try again next time */
}

void gmp_client_leave(struct gmp_worker *w)
{
	struct gmp_ring_m *m = gmp_ring_m_of(w);
	struct mm_struct *mm = w->m.sched->mm;

	act_for_nobody(m);
	free_pages((unsigned long)m->bounce, get_order(GMP_BOUNCE_SIZE));
	charge_to(m, NULL);
	kthread_unuse_mm(mm);
	mmput(mm);
}

/* GMP_BOUNCE_SIZE bytes of one compound page, for the length of a step; or NULL. */
void *gmp_client_bounce(struct gmp_ring_m *m)
{
	if (!m->bounce) {
		/* Zeroed, in case a file system says that it has read more than it has. */
		gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_COMP | __GFP_ZERO | __GFP_NOWARN;

		gmp_worker_publish(&m->worker);
		m->bounce = (void *)__get_free_pages(gfp, get_order(GMP_BOUNCE_SIZE));
	}
	return m->bounce;
}

/* A reference to the thread of a dismissed M that has not been evicted yet, or NULL. */
static struct task_struct *next_to_evict(struct gmp_ksched *ks)
{
	struct task_struct *task = NULL;
	struct gmp_worker *w;

	mutex_lock(&ks->keeper_lock);
	list_for_each_entry(w, &ks->workers, node) {
		if (READ_ONCE(w->m.dismissed) && !gmp_ring_m_of(w)->evicted) {
			gmp_ring_m_of(w)->evicted = true;
			task = get_task_struct(w->m.task);
			break;
		}
	}
	mutex_unlock(&ks->keeper_lock);
	return task;
}

static void move_to_kthreadd(struct task_struct *task)
{
	const struct cred *kernel, *own;
	struct task_struct *kthreadd;

	rcu_read_lock();
	kthreadd = pid_alive(task) ? rcu_dereference(task->real_parent) : NULL;
	rcu_read_unlock();
	if (!kthreadd || cgroups_of(task) == cgroups_of(kthreadd))
		return;
	kernel = get_task_cred(kthreadd);
	own = override_creds(kernel);
	cgroup_attach_task_all(kthreadd, task);
	revert_creds(own);
	put_cred(kernel);
}

/* For a keeper that is leaving. A cgroup with a kthread in it can be neither frozen nor removed. */
void gmp_client_evict_stuck(struct gmp_ring *ring)
{
	struct task_struct *task;

	mutex_lock(&ring->cgroup_lock);
	while ((task = next_to_evict(&ring->ks))) {
		move_to_kthreadd(task);
		put_task_struct(task);
	}
	mutex_unlock(&ring->cgroup_lock);
}
