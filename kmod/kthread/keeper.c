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

/* Makes the Ms that are wanted now. */
int gmp_keeper_fill(struct gmp_ksched *ks)
{
	int err = 0;

	WRITE_ONCE(ks->sched.keeper_failed, false);
	while (!err && gmp_sched_wants_m(&ks->sched) && !READ_ONCE(ks->sched.keeper_failed))
		err = signal_pending(current) ? -EINTR : gmp_worker_create(ks);
	if (err) {
		WRITE_ONCE(ks->sched.keeper_failed, true);
		wake_up(&ks->sched.keeper);
	}
	return err;
}

/*
 * Keeps @ks in Ms until a signal or kthread_stop(), and then dismisses them; the
 * caller may wait on sched.keeper for nr_ms to reach 0. -EBUSY if it has a keeper.
 */
int gmp_keeper_run(struct gmp_ksched *ks)
{
	struct gmp_sched *s = &ks->sched;
	bool taken;

	spin_lock_irq(&s->lock);
	taken = rcu_access_pointer(ks->keeper);
	if (!taken)
		rcu_assign_pointer(ks->keeper, current);
	spin_unlock_irq(&s->lock);
	if (taken)
		return -EBUSY;

	while (!signal_pending(current) &&
	       !wait_event_interruptible(s->keeper, gmp_sched_wants_m(s))) {
		if (READ_ONCE(s->keeper_failed))
			schedule_timeout_interruptible(BACKOFF);
		gmp_keeper_fill(ks);
	}
	gmp_sched_dismiss(s);
	RCU_INIT_POINTER(ks->keeper, NULL);
	return 0;
}
