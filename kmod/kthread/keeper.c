// SPDX-License-Identifier: GPL-2.0
/*
 * The keeper of a kthread scheduler: the thread that makes its Ms, which exist
 * only while it runs.
 *
 * A kthread does not die, stop or freeze with a client. A client's keeper is one
 * of its own threads, sitting in an ioctl, so all three interrupt it, and it takes
 * the Ms down with it. Gs stay queued for the next keeper.
 */
#include <linux/sched/signal.h>

#include "kthread/kthread.h"

/* After a failure to make an M. Until one is made, work waits for the Ms there are. */
#define BACKOFF (HZ / 10)

/* An M that sleeps through this is stuck; one that only lacks a CPU gets several times as long. */
#define GRACE	   (HZ / 4)
#define MAX_GRACES 20

/* An M could not be made, or could not start. */
void gmp_keeper_fail(struct gmp_ksched *ks, int err)
{
	WRITE_ONCE(ks->error, err);
	WRITE_ONCE(ks->sched.keeper_failed, true);
	wake_up(&ks->sched.keeper);
}

/* Is there a started M for every P? Wait for it on sched.keeper. */
bool gmp_keeper_staffed(struct gmp_ksched *ks)
{
	struct gmp_sched *s = &ks->sched;
	bool staffed;

	spin_lock_irq(&s->lock);
	staffed = s->nr_ms - s->nr_dismissed - s->nr_new >= s->nr_live;
	spin_unlock_irq(&s->lock);
	return staffed;
}

/* A reference to the keeper, or NULL. */
struct task_struct *gmp_keeper_get(struct gmp_ksched *ks)
{
	struct task_struct *keeper;

	rcu_read_lock();
	keeper = rcu_dereference(ks->keeper);
	if (keeper)
		get_task_struct(keeper);
	rcu_read_unlock();
	return keeper;
}

/* Drops keeper_lock after a change that may have left the scheduler deserted. */
static void keeper_unlock(struct gmp_ksched *ks)
{
	if (ks->closed && !rcu_access_pointer(ks->keeper) && list_empty(&ks->workers) &&
	    ks->ops->deserted)
		ks->ops->deserted(ks);
	mutex_unlock(&ks->keeper_lock);
	wake_up(&ks->sched.keeper);
}

void gmp_keeper_adopt(struct gmp_ksched *ks, struct gmp_worker *w)
{
	mutex_lock(&ks->keeper_lock);
	list_add_tail(&w->node, &ks->workers);
	mutex_unlock(&ks->keeper_lock);
}

void gmp_keeper_forget(struct gmp_ksched *ks, struct gmp_worker *w)
{
	mutex_lock(&ks->keeper_lock);
	list_del(&w->node);
	keeper_unlock(ks);
}

/* Sends the keeper away for good, without waiting. ops->deserted follows. */
void gmp_keeper_close(struct gmp_ksched *ks)
{
	mutex_lock(&ks->keeper_lock);
	WRITE_ONCE(ks->closed, true);
	keeper_unlock(ks);
}

static bool keeper_must_go(struct gmp_ksched *ks)
{
	return signal_pending(current) || READ_ONCE(ks->closed);
}

static void keeper_serve(struct gmp_ksched *ks)
{
	struct gmp_sched *s = &ks->sched;
	int err;

	for (;;) {
		wait_event_interruptible(s->keeper, gmp_sched_wants_m(s) || keeper_must_go(ks));
		if (READ_ONCE(s->keeper_failed)) {
			wait_event_interruptible_timeout(s->keeper, keeper_must_go(ks), BACKOFF);
			WRITE_ONCE(s->keeper_failed, false);
		}
		if (keeper_must_go(ks))
			return;
		err = gmp_sched_wants_m(s) ? gmp_worker_create(ks) : 0;
		if (err && !signal_pending(current))
			gmp_keeper_fail(ks, err);
	}
}

/* Ends the Ms' killable waits. Returns true if any of them is making its way out. */
static bool keeper_hurry(struct gmp_ksched *ks)
{
	struct gmp_worker *w;
	bool moving = false;

	mutex_lock(&ks->keeper_lock);
	list_for_each_entry(w, &ks->workers, node) {
		moving |= task_is_running(w->m.task) || !READ_ONCE(w->curg);
		send_sig(SIGKILL, w->m.task, 1);
	}
	mutex_unlock(&ks->keeper_lock);
	return moving;
}

static void keeper_retire_ms(struct gmp_ksched *ks)
{
	int graces = MAX_GRACES;

	gmp_sched_dismiss(&ks->sched);
	keeper_hurry(ks);
	while (!wait_event_idle_timeout(ks->sched.keeper, list_empty(&ks->workers), GRACE)) {
		if (!--graces || !keeper_hurry(ks))
			break;
	}
}

/*
 * Keeps @ks in Ms until a signal, kthread_stop() or gmp_keeper_close(). On return
 * they are gone, but for those stuck in a G, which stay on ks->workers until they
 * come free. -EBUSY if it has a keeper.
 */
int gmp_keeper_run(struct gmp_ksched *ks)
{
	mutex_lock(&ks->keeper_lock);
	if (ks->closed || rcu_access_pointer(ks->keeper)) {
		int err = ks->closed ? 0 : -EBUSY;

		mutex_unlock(&ks->keeper_lock);
		return err;
	}
	rcu_assign_pointer(ks->keeper, current);
	mutex_unlock(&ks->keeper_lock);

	keeper_serve(ks);
	keeper_retire_ms(ks);

	mutex_lock(&ks->keeper_lock);
	RCU_INIT_POINTER(ks->keeper, NULL);
	keeper_unlock(ks);
	return 0;
}
