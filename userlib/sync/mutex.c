// SPDX-License-Identifier: MIT
/*
 * Mutexes. Unlocking frees the mutex and wakes the first waiter to compete for it,
 * so whoever is running can take it again without a switch. Always handing it over
 * would be fair, but would make every contended lock cost one.
 *
 * One waiter competes at a time. If it loses it goes back to the head of the queue,
 * and once it has waited for PATIENCE the next unlock does hand it the mutex.
 */
#include "sync/sync.h"

#define PATIENCE NSEC_PER_MSEC

/* Rounds of gmp_backoff(), all of them pauses, before a locker queues. */
#define SPIN_ROUNDS 4

#define LOCKED	  GMP_MUTEX_LOCKED
#define QUEUED	  2U /* there may be waiters. Changes under lock, while LOCKED */
#define COMPETING 4U /* a waiter has been woken, and is yet to win or queue again */

/* What a waiter is woken with. */
enum {
	COMPETE,
	HANDED_OVER,
};

struct mutex {
	uint32_t state;
	struct gmp_lock lock;
	struct gmp_waitq waiters;
} __may_alias;

GMP_OPAQUE(mutex)

struct locker {
	struct gmp_waiting place;
	int64_t since;	    /* when it first queued */
	uint32_t competing; /* COMPETING, if that bit is its own to clear */
	bool starving;
};

/* Spinning pays only if the holder can be running, and this P has nothing better to do. */
static bool worth_spinning(const struct gmp_m *m)
{
	struct gmp_p *p = gmp_p_of(m);

	return p && gmp_work_nr_live(&gmp_rt.work) > 1 && !gmp_p_offers_work(p->shared);
}

/* Takes the mutex if it is free. Else sets @flag, if there is one, and returns false. */
static bool take_or_flag(struct mutex *mu, const struct locker *l, uint32_t flag)
{
	uint32_t state = gmp_load(&mu->state), set;

	do {
		set = state & LOCKED ? flag : LOCKED;
		if (!set)
			return false;
		gmp_chaos();
	} while (!gmp_try_cas(&mu->state, &state, (state | set) & ~l->competing));
	return set == LOCKED;
}

/* Returns COMPETE, HANDED_OVER or -ETIMEDOUT. */
static int queue(struct gmp_m **m, struct mutex *mu, struct locker *l, int64_t deadline)
{
	int64_t now = gmp_now();
	struct gmp_waiter w;

	if (!l->competing)
		l->since = now;
	l->starving = now - l->since > PATIENCE;

	gmp_lock(&mu->lock);
	if (take_or_flag(mu, l, QUEUED)) {
		gmp_unlock(&mu->lock);
		return HANDED_OVER;
	}
	gmp_waiter_init(&w, *m, deadline, 0);
	gmp_waitq_add(&mu->waiters, &l->place, &w);
	if (l->competing)
		gmp_store(&mu->waiters.first, &l->place); /* the queue is a ring */
	gmp_unlock(&mu->lock);

	*m = gmp_wait(*m, &w, GMP_WHY_MUTEX);
	if (w.result < 0)
		gmp_waitq_leave(&mu->waiters, &mu->lock, &l->place);
	l->place.waiter = NULL;
	return w.result;
}

static noinline int lock_slow(struct mutex *mu, int64_t deadline)
{
	struct locker l = {};
	struct gmp_m *m;
	int ret;

	if (gmp_expired(deadline))
		return -ETIMEDOUT;
	m = gmp_enter();
	do {
		unsigned int round = worth_spinning(m) ? 0 : SPIN_ROUNDS;
		bool taken;

		while (!(taken = take_or_flag(mu, &l, 0)) && round < SPIN_ROUNDS)
			gmp_backoff(&round);
		ret = taken ? HANDED_OVER : queue(&m, mu, &l, deadline);
		l.competing = COMPETING;
	} while (ret == COMPETE);
	gmp_leave(m);
	return ret < 0 ? ret : 0;
}

int gmp_mutex_lock_until(struct gmp_mutex *mu, int64_t deadline)
{
	int err = gmp_sync_check(mu);

	if (!err && unlikely(!gmp_mutex_take(mu)))
		err = lock_slow(mutex_of(mu), deadline);
	return gmp_acquired(mu, err);
}

int gmp_mutex_lock(struct gmp_mutex *mu)
{
	return gmp_mutex_lock_until(mu, GMP_FOREVER);
}

int gmp_mutex_trylock(struct gmp_mutex *mu)
{
	return gmp_tried(gmp_mutex_lock_until(mu, GMP_NOWAIT));
}

/*
 * Unlocks in favour of the first waiter, which keeps the mutex from being freed
 * until we wake it. With no waiter there is no such promise: then this only clears
 * QUEUED and returns false.
 */
static noinline bool unlock_to_waiter(struct gmp_m *m, struct mutex *mu)
{
	struct gmp_waiting *first = NULL;

	gmp_lock(&mu->lock);
	/* Nobody else changes this state, unless two race to unlock and we have lost. */
	if (gmp_load(&mu->state) == (LOCKED | QUEUED)) {
		uint32_t state = LOCKED;

		first = gmp_waitq_claim(&mu->waiters, COMPETE);
		if (first && container_of(first, struct locker, place)->starving)
			gmp_store(&first->waiter->result, HANDED_OVER);
		else if (first)
			state = COMPETING;
		gmp_store_release(&mu->state, state | (mu->waiters.first ? QUEUED : 0));
		gmp_chaos();
	}
	gmp_unlock(&mu->lock);
	if (first)
		gmp_wake(m, first->waiter);
	return first;
}

static int unlock(struct gmp_m *m, struct mutex *mu)
{
	gmp_hb_release(mu);
	for (;;) {
		uint32_t state = gmp_load(&mu->state);

		if (!(state & LOCKED))
			return -EPERM;
		if (state == (LOCKED | QUEUED) ? unlock_to_waiter(m, mu) :
						 gmp_cas(&mu->state, state, state & ~LOCKED))
			return 0;
	}
}

int gmp_mutex_unlock(struct gmp_mutex *mu)
{
	int err = gmp_sync_check(mu);
	struct gmp_m *m;

	if (err)
		return err;
	m = gmp_enter();
	err = unlock(m, mutex_of(mu));
	gmp_leave(m);
	return err;
}

void gmp_mutex_release(struct gmp_m *m, struct gmp_mutex *mu)
{
	unlock(m, mutex_of(mu));
}

bool gmp_mutex_is_locked(struct gmp_mutex *mu)
{
	return gmp_load(&mutex_of(mu)->state) & LOCKED;
}
