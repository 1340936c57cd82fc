/* SPDX-License-Identifier: MIT */
/*
 * Waiting, for goroutines and plain threads alike. Everything that waits is built
 * on this, in the runtime:
 *
 *	the waiter				the waker
 *	gmp_waiter_init()
 *	lock; queue it; unlock			lock; dequeue; gmp_claim(); unlock
 *	m = gmp_wait()				gmp_wake()
 *	if (w.result < 0) lock; dequeue; unlock
 *
 * Several wakers may race: a channel, another in the same select, the deadline,
 * cancellation. One claims the waiter and sets its result; the others drop it.
 * A claimed waiter stays put until woken, so the winner may use it unlocked.
 *
 * gmp_wake() can spin until its target has left its stack. So never wake while
 * holding a lock, and once queued always go on to gmp_wait().
 */
#ifndef GMP_WAIT_H
#define GMP_WAIT_H

#include "go/runtime.h"

#pragma GCC visibility push(hidden)

#define GMP_UNCLAIMED INT32_MIN

/* Flags for gmp_waiter_init(). */
#define GMP_WAIT_CANCELLABLE 1U
#define GMP_WAIT_MANY	     2U /* it will be on several queues */

struct gmp_waiter {
	struct gmp_link link; /* for the claimer's list of those to wake */
	struct gmp_g *g;      /* NULL if it is a thread that sleeps */
	struct gmp_scope *scope;
	int64_t deadline;
	int32_t result; /* the claimer's: 0 or more, -ETIMEDOUT, -ECANCELED, ... */
	uint32_t woken; /* a thread's futex */
	bool contested; /* else only the holder of its queue's lock can claim it */
};

/* A waiter's place in a queue. */
struct gmp_waiting {
	struct gmp_waiting *next, *prev; /* a ring; next is NULL when it is in none */
	struct gmp_waiter *waiter;
};

/* First in, first out. All zeroes is empty. Its user supplies the lock. */
struct gmp_waitq {
	struct gmp_waiting *first;
};

static inline void gmp_waiter_init(struct gmp_waiter *w, struct gmp_m *m, int64_t deadline,
				   unsigned int flags)
{
	w->g = likely(m && !m->locked) ? m->curg : NULL;
	w->scope = m && flags & GMP_WAIT_CANCELLABLE ? m->curg->scope : NULL;
	w->deadline = deadline;
	w->result = GMP_UNCLAIMED;
	w->woken = 0;
	w->contested = w->scope || deadline != GMP_FOREVER || flags & GMP_WAIT_MANY;
}

static inline bool gmp_claim(struct gmp_waiter *w, int32_t result)
{
	gmp_chaos();
	if (w->contested)
		return gmp_cas(&w->result, GMP_UNCLAIMED, result);
	w->result = result;
	return true;
}

struct gmp_m *gmp_wait_slow(struct gmp_m *m, struct gmp_waiter *w);
void gmp_wake_thread(struct gmp_waiter *w);

/* Returns the caller's M, which may be a new one, once @w has been claimed and woken. */
[[nodiscard]] static inline struct gmp_m *gmp_wait(struct gmp_m *m, struct gmp_waiter *w,
						   enum gmp_reason reason)
{
	if (likely(m))
		gmp_store(&m->curg->reason, reason);
	m = likely(w->g && !w->contested) ? gmp_g_suspend(m) : gmp_wait_slow(m, w);
	gmp_hb_acquire(w);
	if (likely(m))
		gmp_store(&m->curg->reason, GMP_WHY_NONE);
	return m;
}

static inline void gmp_wake(struct gmp_m *m, struct gmp_waiter *w)
{
	gmp_hb_release(w);
	if (likely(w->g))
		gmp_g_resume(m, w->g);
	else
		gmp_wake_thread(w);
}

/* Wakes a list of claimed waiters. */
static inline void gmp_wake_all(struct gmp_m *m, struct gmp_list *wake)
{
	while (wake->len)
		gmp_wake(m, container_of(gmp_list_pop(wake), struct gmp_waiter, link));
}

static inline void gmp_waitq_add(struct gmp_waitq *q, struct gmp_waiting *place,
				 struct gmp_waiter *w)
{
	struct gmp_waiting *first = q->first;

	place->waiter = w;
	if (!first) {
		place->next = place;
		place->prev = place;
		gmp_store(&q->first, place);
		return;
	}
	place->next = first;
	place->prev = first->prev;
	first->prev->next = place;
	first->prev = place;
}

/* Does nothing if a waker has already taken it off. */
static inline void gmp_waitq_remove(struct gmp_waitq *q, struct gmp_waiting *place)
{
	if (!place->next)
		return;
	place->prev->next = place->next;
	place->next->prev = place->prev;
	if (q->first == place)
		gmp_store(&q->first, place->next == place ? NULL : place->next);
	place->next = NULL;
}

/* Takes off the first waiter that can be claimed, and any before it that cannot. */
static inline struct gmp_waiting *gmp_waitq_claim(struct gmp_waitq *q, int32_t result)
{
	while (q->first) {
		struct gmp_waiting *place = q->first;

		gmp_waitq_remove(q, place);
		if (gmp_claim(place->waiter, result))
			return place;
	}
	return NULL;
}

/* Claims waiters until @wake holds @max or @q is empty. */
static inline void gmp_waitq_claim_some(struct gmp_waitq *q, int32_t result, uint64_t max,
					struct gmp_list *wake)
{
	struct gmp_waiting *place;

	while (wake->len < max && (place = gmp_waitq_claim(q, result)))
		gmp_list_append(wake, &place->waiter->link);
}

static inline void gmp_waitq_claim_all(struct gmp_waitq *q, int32_t result, struct gmp_list *wake)
{
	gmp_waitq_claim_some(q, result, UINT64_MAX, wake);
}

/* For a waiter that timed out or was cancelled, and so may still be queued. */
static inline void gmp_waitq_leave(struct gmp_waitq *q, struct gmp_lock *lock,
				   struct gmp_waiting *place)
{
	gmp_chaos();
	gmp_lock(lock);
	gmp_waitq_remove(q, place);
	gmp_unlock(lock);
}

/*
 * The whole of the waiter's side, for one queue. Enters with @lock held and returns
 * the result with it released; after a result of 0 or more it touches neither
 * again, so they may be freed. Updates *@m.
 */
int gmp_waitq_wait(struct gmp_m **m, struct gmp_waitq *q, struct gmp_lock *lock, int64_t deadline,
		   unsigned int flags, enum gmp_reason reason);

/* scope.c. Returns false, and does not queue it, if the waiter's scope is cancelled. */
bool gmp_scope_watch(struct gmp_waiter *w, struct gmp_waiting *place);
void gmp_scope_unwatch(struct gmp_waiter *w, struct gmp_waiting *place);

#pragma GCC visibility pop

#endif
