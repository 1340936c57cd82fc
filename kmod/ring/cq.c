// SPDX-License-Identifier: GPL-2.0
/*
 * The completion ring.
 *
 * The tail that counts is ours; the mapped one is a copy. The head is the
 * program's, and a program that lies about it loses only its own completions:
 * admission never believes a head beyond the tail, so no more Gs are in flight
 * than the ring has slots.
 *
 * An M posts the completions of brief Gs in batches, so Ms seldom meet at the lock.
 * It holds none back across a G that could take long: see ring_run().
 */
#include <linux/sched/signal.h>

#include "ring/internal.h"

static bool reached(u32 index, u32 target)
{
	return (s32)(index - target) >= 0;
}

void gmp_cq_init(struct gmp_cq *cq)
{
	spin_lock_init(&cq->lock);
	init_waitqueue_head(&cq->waiters);
	init_waitqueue_head(&cq->pollers);
}

void gmp_cq_post(struct gmp_ring *ring, const struct gmp_cqe *cqes, unsigned int count)
{
	struct gmp_cq *cq = &ring->cq;
	bool awaited, polled;
	u32 tail;

	spin_lock(&cq->lock);
	for (tail = cq->tail; count--; tail++, cqes++) {
		struct gmp_cqe *slot = &ring->cqes[tail & (ring->entries - 1)];

		WRITE_ONCE(slot->user_data, cqes->user_data);
		WRITE_ONCE(slot->res, cqes->res);
	}
	WRITE_ONCE(cq->tail, tail);
	/* Pairs with the program's load of cq_tail: it sees the entries, and the Gs' output. */
	smp_store_release(&ring->indices->cq_tail, tail);
	awaited = cq->awaited && reached(tail, cq->wake_at);
	if (awaited)
		cq->awaited = false;
	/* A poller joins the queue and then takes the lock, so one of us sees the other. */
	polled = waitqueue_active(&cq->pollers);
	spin_unlock(&cq->lock);

	if (awaited)
		wake_up_interruptible_all(&cq->waiters);
	if (polled)
		wake_up_interruptible_poll(&cq->pollers, EPOLLIN | EPOLLRDNORM);
}

/* How many more Gs may be accepted, or -EINVAL if the program's head is impossible. */
int gmp_cq_room(struct gmp_ring *ring)
{
	/* Pairs with the program's store of cq_head: it has read the slots that we reuse. */
	u32 head = smp_load_acquire(&ring->indices->cq_head);

	lockdep_assert_held(&ring->lock);
	if (head != ring->cq_head) {
		if (head - ring->cq_head > READ_ONCE(ring->cq.tail) - ring->cq_head)
			return -EINVAL;
		ring->cq_head = head;
	}
	return ring->entries - (ring->accepted - head);
}

/* If the tail is short of @target, asks to be woken when it gets there. */
static bool cq_reached_or_ask(struct gmp_cq *cq, u32 target)
{
	bool done;

	spin_lock(&cq->lock);
	done = reached(cq->tail, target);
	if (!done && (!cq->awaited || reached(cq->wake_at, target))) {
		cq->awaited = true;
		cq->wake_at = target;
	}
	spin_unlock(&cq->lock);
	return done;
}

static bool cq_spin(struct gmp_ring *ring, u32 target, s64 timeout)
{
	u64 start = local_clock();

	while (!reached(READ_ONCE(ring->indices->cq_tail), target)) {
		if (!gmp_ksched_worth_spinning(&ring->ks, start, timeout))
			return false;
		cpu_relax();
	}
	return true;
}

long gmp_cq_wait(struct gmp_ring *ring, const struct gmp_ring_wait *wait)
{
	u32 head = READ_ONCE(ring->indices->cq_head);
	struct gmp_cq *cq = &ring->cq;
	u32 target = head + wait->min;
	int err;

	if (wait->flags || wait->min > ring->entries || wait->timeout < 0 ||
	    READ_ONCE(cq->tail) - head > ring->entries)
		return -EINVAL;
	if (cq_spin(ring, target, wait->timeout))
		return 0;
	err = wait_event_interruptible_hrtimeout(cq->waiters, cq_reached_or_ask(cq, target),
						 ns_to_ktime(wait->timeout));
	if (err)
		return err == -ETIME ? -ETIMEDOUT : -EINTR;
	return 0;
}

__poll_t gmp_cq_poll(struct gmp_sched *s, struct file *file, poll_table *pt)
{
	struct gmp_ring *ring = gmp_ring_of(s);
	bool empty;

	poll_wait(file, &ring->cq.pollers, pt);
	spin_lock(&ring->cq.lock);
	empty = ring->cq.tail == READ_ONCE(ring->indices->cq_head);
	spin_unlock(&ring->cq.lock);
	return empty ? 0 : EPOLLIN | EPOLLRDNORM;
}
