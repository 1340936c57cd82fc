// SPDX-License-Identifier: MIT
/*
 * When to make a system call, and when to wait for it.
 *
 * Try, wait, try again is always right, but wastes the first try on a connection
 * whose ends take turns: a read that follows a write, or a short read, finds
 * nothing. Such a read follows the descriptor's plan instead, and a plan that
 * fails gives way to the next:
 *
 *	TRY	as usual, for a peer that keeps ahead of us
 *	YIELD	let the P's other goroutines run first. On a busy server the
 *		answer has come by then, and epoll has no part in it
 *	WAIT	arm at once, which finds data that is already there too
 */
#include "io/call.h"

enum plan {
	TRY,
	YIELD,
	WAIT = YIELD + 3 /* after that many turns in a row whose yields were in vain */
};

/* In one turn. A goroutine that our write woke queues behind us, and so misses the first. */
#define YIELDS 2

/* Turns after which a descriptor starts again from TRY. */
#define REPLAN_TURNS 32

/*
 * Some files poll as ready and still give EAGAIN: a Unix socket whose target is
 * full, or any with an unread error queue. After this many such wake-ups we nap
 * between them, for longer each time.
 */
#define FREE_WAKES 4
#define MIN_NAP	   (32 * NSEC_PER_USEC)
#define MAX_NAP	   (16 * NSEC_PER_MSEC)

ssize_t gmp_call_once(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg)
{
	ssize_t ret;

	if (watch->queue == GMP_FD_WRITERS)
		gmp_hb_release(&gmp_io_order);
	do {
		if (unlikely(!gmp_fd_pin(watch)))
			return -EBADF;
		ret = attempt(watch, arg);
		gmp_fd_unpin(watch);
	} while (unlikely(ret == -EINTR));
	if (watch->queue == GMP_FD_READERS)
		gmp_hb_acquire(&gmp_io_order);
	return ret;
}

/* The wait that follows reports the deadline, or cancellation. */
static noinline void nap(struct gmp_watch *watch, int64_t *ns, int64_t deadline)
{
	int64_t until = gmp_after(*ns);

	gmp_watch_pass(watch);
	if (*ns < MAX_NAP)
		*ns *= 2;
	gmp_sleep_until(until < deadline ? until : deadline);
}

/* Goes on from an attempt that gave @ret. */
static ssize_t persist(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg,
		       int64_t deadline, ssize_t ret)
{
	int64_t nap_ns = MIN_NAP;

	for (unsigned int wakes = 0; ret == -EAGAIN; wakes++) {
		if (unlikely(wakes >= FREE_WAKES))
			nap(watch, &nap_ns, deadline);
		ret = gmp_watch_wait(watch, deadline, false) ?: gmp_call_once(watch, attempt, arg);
	}
	if (watch->baton)
		gmp_watch_pass(watch);
	return ret;
}

ssize_t gmp_call(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg, int64_t deadline)
{
	return persist(watch, attempt, arg, deadline, gmp_call_once(watch, attempt, arg));
}

/* Would a yield run other goroutines, and none that is known to use up its slice? */
static bool worth_yielding(int64_t deadline)
{
	struct gmp_m *m = gmp_reenter();
	struct gmp_p *p = gmp_p_of(m);
	bool worth_it = p && !m->locked && !gmp_load(&gmp_rt.work.shared->nr_ready) &&
			(gmp_runq_len(&p->shared->runq) || gmp_load(&p->shared->runq.next));

	gmp_leave(m);
	return worth_it && !gmp_expired(deadline);
}

ssize_t gmp_call_read(struct gmp_watch *watch, gmp_attempt_fn *attempt, void *arg, int64_t deadline)
{
	struct gmp_fd *slot = watch->slot;
	ssize_t ret = -EAGAIN;
	uint8_t turns, plan;

	if (!gmp_load(&slot->turned) || !gmp_current())
		return gmp_call(watch, attempt, arg, deadline);
	turns = gmp_load(&slot->turns);
	gmp_store(&slot->turns, (uint8_t)(turns + 1));
	plan = turns % REPLAN_TURNS ? gmp_load(&slot->plan) : TRY;

	if (plan == TRY)
		ret = gmp_call_once(watch, attempt, arg);
	if (ret != -EAGAIN) {
		plan = TRY;
	} else if (plan < WAIT && worth_yielding(deadline)) {
		int yields = 0;

		do {
			gmp_yield();
			ret = gmp_call_once(watch, attempt, arg);
		} while (ret == -EAGAIN && ++yields < YIELDS && worth_yielding(deadline));
		plan = ret == -EAGAIN ? plan + 1 : YIELD;
	} else if (plan == TRY) {
		plan = YIELD;
	} else {
		ret = gmp_watch_wait(watch, deadline, true) ?: gmp_call_once(watch, attempt, arg);
	}
	gmp_store(&slot->plan, plan);
	return persist(watch, attempt, arg, deadline, ret);
}
