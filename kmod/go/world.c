// SPDX-License-Identifier: GPL-2.0
/*
 * Stopping the world: no P runs, and no goroutine runs its own code.
 *
 * An M is loose unless it is parked, or asleep in a system call. The stopper waits
 * until none is, while the tick signals those that it finds in user mode. The
 * sleepers are left asleep. A probe on the sys_exit tracepoint signals each as its
 * call ends, when the result is in and there is nothing left to interrupt.
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "go/client.h"
#include "probe.h"

/* How soon to try again for an M that the last tick found in the kernel or the runtime. */
#define KICK_NS (100 * NSEC_PER_USEC)

bool gmp_world_is_stopper(const struct gmp_go *go)
{
	return READ_ONCE(go->stopper) == task_pid(current);
}

/* For @m itself, or the switch hook. */
void gmp_world_set_loose(struct gmp_m *m, bool loose)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);

	if (gm->loose == loose)
		return;
	gm->loose = loose;
	/* Fully ordered: the stopper counts this M, or on_sys_exit() sees that it has stopped. */
	atomic_add_return(loose ? 1 : -1, &gmp_go_of(m->sched)->nr_loose);
}

/* From the switch hook. A page fault has no exit to catch it at, so the stopper waits it out. */
void gmp_world_blocked(struct gmp_m *m)
{
	/* Calls such as ppoll() and sigwait() sleep with a mask that they will not return with. */
	if (sigismember(sigmask_to_save(), SIGURG) || sigismember(&current->real_blocked, SIGURG))
		return;
	if (gmp_syscall_in_progress(current) && gmp_go_takes_signal(gmp_go_of(m->sched)))
		gmp_world_set_loose(m, false);
}

static void on_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	struct gmp_m *m = gmp_m_current(); /* probes run without preemption, which holds off RCU */

	if (!m || m->sched->ops != &gmp_go_ops || !READ_ONCE(m->sched->stopped) ||
	    current->mm != m->sched->mm || gmp_world_is_stopper(gmp_go_of(m->sched)))
		return;
	/* A call that is to be restarted will come by again; a handler would fail it. */
	if (ret > -ERESTARTSYS || ret < -ERESTART_RESTARTBLOCK)
		gmp_go_signal(m);
}

static struct gmp_probe probe = { .name = "sys_exit", .fn = on_sys_exit };

static bool is_still(struct gmp_go *go, bool caller_is_m)
{
	if (!gmp_sched_is_stopped(&go->sched))
		return false;
	smp_rmb(); /* an M that was given a P counts as loose before it can lose it */
	return atomic_read(&go->nr_loose) == caller_is_m;
}

static int wait_until_still(struct gmp_go *go, bool caller_is_m, s64 timeout)
{
	u64 start = ktime_get_ns();
	int err;

	do {
		gmp_tick_kick(&go->sched);
		err = wait_event_interruptible_hrtimeout(go->sched.still, is_still(go, caller_is_m),
							 KICK_NS);
	} while (err == -ETIME && (s64)(ktime_get_ns() - start) < timeout);
	return err == -ETIME ? -ETIMEDOUT : err ? -EINTR : 0;
}

/* Whoever set go->stopper undoes the rest first, so stops never overlap. */
void gmp_world_release(struct gmp_go *go)
{
	if (!READ_ONCE(go->stopper))
		return;
	gmp_sched_start(&go->sched);
	gmp_probe_put(&probe);
	put_pid(xchg(&go->stopper, NULL));
}

/* @caller is the calling thread's M, or NULL. */
int gmp_world_stop(struct gmp_go *go, struct gmp_m *caller, const struct gmp_go_stop *req)
{
	int err = gmp_probe_get(&probe);

	if (err)
		return err;
	if (cmpxchg(&go->stopper, NULL, task_pid(current))) {
		gmp_probe_put(&probe);
		return -EBUSY;
	}
	get_pid(task_pid(current));
	if (caller)
		gmp_world_set_loose(caller, true);
	gmp_sched_stop(&go->sched, caller);
	err = wait_until_still(go, caller, req->timeout_ns);
	if (err)
		gmp_world_release(go);
	return err;
}

int gmp_world_start(struct gmp_go *go)
{
	if (!gmp_world_is_stopper(go))
		return -EPERM;
	gmp_world_release(go);
	return 0;
}

static int read_regs(struct task_struct *task, struct gmp_go_regs *out)
{
	int err = -ESRCH;

	BUILD_BUG_ON(GMP_USER_REGS_SIZE > sizeof(out->regs));
	task_lock(task); /* a thread lets go of its mm before its kernel stack */
	if (task->mm == current->mm) {
		out->sp = user_stack_pointer(task_pt_regs(task));
		memcpy(out->regs, task_pt_regs(task), GMP_USER_REGS_SIZE);
		err = 0;
	}
	task_unlock(task);
	return err;
}

/* The registers that an M entered the kernel with. */
int gmp_world_regs(struct gmp_go *go, struct gmp_go_regs __user *arg, size_t size)
{
	struct gmp_go_regs out = {};
	struct task_struct *task;
	struct gmp_m *m;
	int err = -ESRCH;

	if (size != sizeof(out))
		return -EINVAL;
	if (get_user(out.tid, &arg->tid))
		return -EFAULT;
	if (!gmp_world_is_stopper(go))
		return -EPERM;
	rcu_read_lock();
	task = pid_task(find_vpid(out.tid), PIDTYPE_PID);
	m = gmp_m_of(task);
	if (m && m->sched == &go->sched)
		err = read_regs(task, &out);
	rcu_read_unlock();
	if (!err && copy_to_user(arg, &out, sizeof(out)))
		err = -EFAULT;
	return err;
}

int gmp_world_init(void)
{
	return gmp_probe_init(&probe);
}

void gmp_world_exit(void)
{
	gmp_probe_exit(&probe);
}
