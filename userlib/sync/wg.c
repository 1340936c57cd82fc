// SPDX-License-Identifier: MIT
/*
 * Wait groups. The count and a "somebody waits" bit share a word, so adding is one
 * compare-and-swap, and only the step to zero with that bit set takes the lock. An
 * unconditional add would have to be undone after a misuse, and others could act
 * on the wrong count meanwhile.
 */
#include "sync/sync.h"

#define WAITED (1ULL << 63)

struct wg {
	uint64_t state; /* the count; and WAITED, which changes under lock */
	struct gmp_lock lock;
	struct gmp_waitq waiters;
} __may_alias;

GMP_OPAQUE(wg)

/* Takes the count from @state to zero. Returns false if it is no longer @state. */
static noinline bool release(struct wg *wg, uint64_t state)
{
	struct gmp_m *m = gmp_enter();
	struct gmp_list wake = {};
	bool released;

	gmp_chaos();
	gmp_lock(&wg->lock);
	released = gmp_cas(&wg->state, state, 0);
	gmp_chaos();
	if (released)
		gmp_waitq_claim_all(&wg->waiters, 0, &wake);
	gmp_unlock(&wg->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return released;
}

static __always_inline int add(struct wg *wg, int64_t n)
{
	int err = gmp_sync_check(wg);

	if (err)
		return err;
	gmp_hb_release(wg);
	for (;;) {
		uint64_t state = gmp_load(&wg->state), next = state + (uint64_t)n;

		/* Going below zero, or above INT64_MAX, flips the top bit. */
		if (unlikely((state ^ next) & WAITED))
			return -ERANGE;
		if (unlikely(next == WAITED) ? release(wg, state) :
					       gmp_cas(&wg->state, state, next))
			return 0;
	}
}

int gmp_wg_add(struct gmp_wg *wg, int64_t n)
{
	return add(wg_of(wg), n);
}

int gmp_wg_done(struct gmp_wg *wg)
{
	return add(wg_of(wg), -1);
}

int gmp_wg_wait_until(struct gmp_wg *opaque, int64_t deadline)
{
	struct wg *wg = wg_of(opaque);
	int err = gmp_sync_check(wg);
	struct gmp_m *m;
	uint64_t state;
	bool expired;

	if (err)
		return err;
	/* release() writes zero before it unlocks, and our caller may free the lock. */
	if (!gmp_load_acquire(&wg->state) && !gmp_load_acquire(&wg->lock.held))
		return gmp_acquired(wg, 0);

	expired = gmp_expired(deadline);
	m = gmp_enter();
	gmp_lock(&wg->lock);
	state = gmp_load_acquire(&wg->state);
	while (state && !expired && !gmp_try_cas(&wg->state, &state, state | WAITED))
		;
	if (state && !expired) {
		err = gmp_waitq_wait(&m, &wg->waiters, &wg->lock, deadline, 0, GMP_WHY_WAIT_GROUP);
	} else {
		gmp_unlock(&wg->lock);
		err = state ? -ETIMEDOUT : 0;
	}
	gmp_leave(m);
	return gmp_acquired(wg, err);
}

int gmp_wg_wait(struct gmp_wg *wg)
{
	return gmp_wg_wait_until(wg, GMP_FOREVER);
}
