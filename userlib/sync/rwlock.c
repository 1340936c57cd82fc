// SPDX-License-Identifier: MIT
/*
 * Read-write locks, phase-fair: a queued writer shuts out new readers, the last
 * reader hands the lock to the first writer, and a writer hands it to every reader
 * that has queued. So a queued reader waits for one writer at most.
 *
 * As the lock is handed over, QUEUED implies that it is held. While that bit is
 * set, all that happens outside rw->lock is that readers other than the last leave.
 */
#include "sync/sync.h"

#define WRITER GMP_RWLOCK_WRITER
#define QUEUED GMP_RWLOCK_QUEUED /* changes under lock */
#define READER GMP_RWLOCK_READER /* the rest of the word counts them */

/*
 * Those who are handed the lock are not running yet. If all who came meanwhile queued, the
 * queue would never empty, and each turn would cost a switch. So they let others run first.
 */
#define YIELDS 2

/*
 * A swap fails when another CPU is at the same word. To try again at once would send its
 * cache line to and fro, and slow both severalfold; so that CPU gets a short run.
 */
#define COLLISION_PAUSES 64

struct rwlock {
	uint64_t state;
	struct gmp_lock lock;
	struct gmp_waitq readers, writers;
} __may_alias;

GMP_OPAQUE(rwlock)

/*
 * Adds @self, READER or WRITER, to the holders if it need not wait. Else sets @flag, if any.
 * With a flag the caller holds rw->lock, and so does not dawdle.
 */
static __always_inline bool take_or_flag(struct rwlock *rw, uint64_t self, uint64_t flag)
{
	for (;;) {
		uint64_t state = gmp_load(&rw->state);
		bool open = gmp_rwlock_admits(state, self);

		if (!open && !flag)
			return false;
		gmp_chaos();
		if (gmp_cas(&rw->state, state, open ? state + self : state | flag))
			return open;
		if (!flag)
			gmp_pause(COLLISION_PAUSES);
	}
}

/* After a timeout. A writer may have been all that the queued readers were waiting for. */
static void give_up(struct gmp_m *m, struct rwlock *rw, struct gmp_waitq *q,
		    struct gmp_waiting *place)
{
	struct gmp_list wake = {};
	uint64_t state;

	gmp_chaos();
	gmp_lock(&rw->lock);
	gmp_waitq_remove(q, place);
	state = gmp_load(&rw->state);
	if (!rw->writers.first && (state & (WRITER | QUEUED)) == QUEUED) {
		gmp_waitq_claim_all(&rw->readers, 0, &wake);
		gmp_add64(&rw->state, wake.len * READER - QUEUED);
	}
	gmp_unlock(&rw->lock);
	gmp_wake_all(m, &wake);
}

static noinline int lock_slow(struct rwlock *rw, uint64_t self, int64_t deadline)
{
	struct gmp_waitq *q = self == WRITER ? &rw->writers : &rw->readers;
	struct gmp_waiting place;
	struct gmp_waiter w;
	struct gmp_m *m;

	if (gmp_expired(deadline))
		return -ETIMEDOUT;
	for (int i = 0; i < YIELDS && deadline == GMP_FOREVER; i++) {
		gmp_yield();
		if (take_or_flag(rw, self, 0))
			return 0;
	}
	m = gmp_reenter();
	gmp_lock(&rw->lock);
	if (take_or_flag(rw, self, QUEUED)) {
		gmp_unlock(&rw->lock);
		gmp_leave(m);
		return 0;
	}
	gmp_waiter_init(&w, m, deadline, 0);
	gmp_waitq_add(q, &place, &w);
	gmp_unlock(&rw->lock);
	m = gmp_wait(m, &w, GMP_WHY_RWLOCK);
	if (w.result < 0)
		give_up(m, rw, q, &place);
	gmp_leave(m);
	return w.result;
}

static __always_inline int lock(struct gmp_rwlock *opaque, uint64_t self, int64_t deadline)
{
	struct rwlock *rw = rwlock_of(opaque);
	int err = gmp_sync_check(rw);

	if (!err && unlikely(!take_or_flag(rw, self, 0)))
		err = lock_slow(rw, self, deadline);
	if (!err && self == WRITER)
		gmp_hb_acquire(&rw->readers);
	return gmp_acquired(rw, err);
}

int gmp_rwlock_rdlock(struct gmp_rwlock *rw)
{
	return lock(rw, READER, GMP_FOREVER);
}

int gmp_rwlock_rdlock_until(struct gmp_rwlock *rw, int64_t deadline)
{
	return lock(rw, READER, deadline);
}

int gmp_rwlock_tryrdlock(struct gmp_rwlock *rw)
{
	return gmp_tried(lock(rw, READER, GMP_NOWAIT));
}

int gmp_rwlock_wrlock(struct gmp_rwlock *rw)
{
	return lock(rw, WRITER, GMP_FOREVER);
}

int gmp_rwlock_wrlock_until(struct gmp_rwlock *rw, int64_t deadline)
{
	return lock(rw, WRITER, deadline);
}

int gmp_rwlock_trywrlock(struct gmp_rwlock *rw)
{
	return gmp_tried(lock(rw, WRITER, GMP_NOWAIT));
}

/* Claims whoever comes after @self, and returns the holders that they make; 0 for nobody. */
static uint64_t claim_next(struct rwlock *rw, uint64_t self, struct gmp_list *wake)
{
	struct gmp_waiting *writer;

	if (self == WRITER)
		gmp_waitq_claim_all(&rw->readers, 0, wake);
	writer = wake->len ? NULL : gmp_waitq_claim(&rw->writers, 0);
	if (writer) {
		gmp_list_append(wake, &writer->waiter->link);
		return WRITER;
	}
	gmp_waitq_claim_all(&rw->readers, 0, wake);
	return wake->len * READER;
}

/* For the only holder. Returns false if there is no one to take over, and then still holds it. */
static noinline bool hand_over(struct rwlock *rw, uint64_t self)
{
	struct gmp_m *m = gmp_enter();
	struct gmp_list wake = {};
	uint64_t next = 0;

	gmp_chaos();
	gmp_lock(&rw->lock);
	if (gmp_load_acquire(&rw->state) == (self | QUEUED)) {
		next = claim_next(rw, self, &wake);
		gmp_store_release(&rw->state,
				  (next ?: self) |
					  (rw->readers.first || rw->writers.first ? QUEUED : 0));
	}
	gmp_unlock(&rw->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return next;
}

int gmp_rwlock_unlock(struct gmp_rwlock *opaque)
{
	struct rwlock *rw = rwlock_of(opaque);
	int err = gmp_sync_check(rw);

	if (err)
		return err;
	for (;;) {
		uint64_t state = gmp_load(&rw->state), self = state & WRITER ?: READER;

		if (unlikely(!state))
			return -EPERM;
		/* TSan must see no order among readers. */
		gmp_hb_release(self == WRITER ? (void *)rw : &rw->readers);
		if (unlikely(state == (self | QUEUED))) {
			if (hand_over(rw, self))
				return 0;
		} else if (gmp_cas(&rw->state, state, state - self)) {
			return 0;
		}
	}
}
